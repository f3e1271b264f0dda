"""How long a cell waits for each service, from a fresh Python to the first answer."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from tools.benchmarks import Figure

# A lesson has imported its hook's client by then, so that import is not counted on either side.
CLIENTS = """
import socket, subprocess, sys, time
import boto3, psycopg, requests

def s3_client(url, access_key, secret_key):
    return session.client("s3", "us-east-1", endpoint_url=url, aws_access_key_id=access_key,
                          aws_secret_access_key=secret_key)

session = boto3.Session()
s3_client("http://127.0.0.1", "unused", "unused")
"""

POSTGRES = """
from helpers.services.postgres import Postgres
service = Postgres()
psycopg.connect(host=service.host, port=service.port, user=service.login, password=service.password,
                dbname=service.database).close()
"""

S3 = """
from helpers.services.s3 import S3
service = S3()
s3_client(service.endpoint_url, service.access_key, service.secret_key).list_buckets()
"""

WEATHER_API = """
from helpers.services.weather_api import WeatherApi
service = WeatherApi()
url = f"http://{service.host}:{service.port}/weather?start=2013-02-08&end=2013-02-08"
requests.get(url, auth=(service.login, service.password)).raise_for_status()
"""

# The manual's way: initdb, pg_ctl start, createdb. It has no passwords.
PLAIN_POSTGRES = """
import atexit, os, pwd, shutil, tempfile
from helpers.services.postgres import find_binaries
from helpers.services.process import as_user, free_port
user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
binaries, folder, port = find_binaries(), tempfile.mkdtemp(dir="/tmp"), str(free_port())
if user:
    os.chown(folder, user.pw_uid, user.pw_gid)
def run(program, *arguments):
    subprocess.run([binaries / program, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL,
                   **as_user(user))
atexit.register(shutil.rmtree, folder)
run("initdb", "-D", "data", "-A", "trust")
run("pg_ctl", "-D", "data", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
atexit.register(run, "pg_ctl", "-D", "data", "-m", "immediate", "stop")
run("createdb", "-h", "127.0.0.1", "-p", port, "warehouse")
"""

# Moto's stock server. It checks no keys.
PLAIN_S3 = """
import atexit
from helpers.services.process import free_port
port = free_port()
server = subprocess.Popen([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
atexit.register(server.kill)
while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
    time.sleep(0.01)
s3_client(f"http://127.0.0.1:{port}", "any", "any").list_buckets()
"""


def seconds_in_fresh_python(code: str, before: str = "") -> float:
    script = f"{CLIENTS}{before}\nstart = time.perf_counter()\n{code}\nprint(time.perf_counter() - start)"
    return median(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3))


def measure() -> Iterator[Figure]:
    services = [
        ("PostgreSQL", POSTGRES, PLAIN_POSTGRES),
        ("S3", S3, PLAIN_S3),
        ("Weather API", WEATHER_API, ""),
    ]
    for name, ours, plain in services:
        yield Figure(
            f"{name}: ready",
            seconds_in_fresh_python(ours),
            seconds_in_fresh_python(plain) if plain else None,
            target="about 1 s",
        )
        yield Figure(f"{name}: its cell run again", seconds_in_fresh_python("service.reset()", before=ours))
