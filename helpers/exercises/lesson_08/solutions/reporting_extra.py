session = {"options": "-c default_transaction_read_only=on -c statement_timeout=30s"}
reporting_extra = session | {"sqlalchemy_query": session}
