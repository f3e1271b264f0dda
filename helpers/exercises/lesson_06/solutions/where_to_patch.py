# The import runs on each call, so each call reads the name from the provider's module.
target = "airflow.providers.postgres.hooks.postgres.PostgresHook"
