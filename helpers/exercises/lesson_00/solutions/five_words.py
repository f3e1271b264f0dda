needs = {
    "the database password has changed": "connection",
    "the day's file is sometimes late": "sensor",
    "importing the Snowflake hook fails": "provider",
    "a Python task must read rows, with no driver code": "hook",
    "one SQL statement should run daily, with no Python": "operator",
}
