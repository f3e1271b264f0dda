answers = {
    "a task; the id is in the backend and the database": "backend",
    "a task; a backend is set, but the id is only in the database": "database",
    "a plain script; the id was added in the web form": "nowhere",
    "a cell; the id is in a variable and the database": "variable",
    "a cell; the id is in a malformed variable and the database": "nowhere",
}
