from urllib.parse import quote


def build_uri(login: str, password: str) -> str:
    credentials = quote(login, safe="") + ":" + quote(password, safe="")
    return f"postgres://{credentials}@db.example.com:5432/nyc"
