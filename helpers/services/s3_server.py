"""The process behind `S3`: moto's S3 and no other service, two users, and the lab's own orders.

Moto's stock server takes resets from anyone, and checks keys only once it has been told to.
"""

import hmac
import json
import os
import threading
from pathlib import Path
from wsgiref.types import WSGIApplication

from moto.core import DEFAULT_ACCOUNT_ID
from moto.iam.models import iam_backends
from moto.moto_server.werkzeug_app import MotoRequestHandler, create_backend_app
from moto.s3.models import s3_backends
from werkzeug import Request, Response

from helpers.services.s3 import BUCKET, CONTROL_PATH, PORT_FILE, REGION, SECRETS_VARIABLE
from helpers.services.wsgi import loopback_server

ALLOWED_ACTIONS = {"writer": ["s3:*"], "reader": ["s3:Get*", "s3:Head*", "s3:List*"]}


class Lake:
    """The buckets, and the deliveries that are on their way."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.resets = 0

    def deliver(self, key: str, text: str, after: float) -> None:
        if after:
            threading.Timer(after, self.put, [key, text, self.resets]).start()
        else:
            self.put(key, text, self.resets)

    def put(self, key: str, text: str, resets_when_ordered: int) -> None:
        with self.lock:
            if resets_when_ordered == self.resets:
                store = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
                if BUCKET not in store.buckets:
                    store.create_bucket(BUCKET, REGION)
                rows = len(text.splitlines()) - 1
                store.put_object(BUCKET, key, text.encode()).set_metadata({"x-amz-meta-rows": str(rows)})

    def reset(self) -> None:
        with self.lock:
            self.resets += 1
            s3_backends[DEFAULT_ACCOUNT_ID]["aws"].reset()
            s3_backends.bucket_accounts.clear()


def add_user(name: str, access_key: str, secret_key: str) -> None:
    iam = iam_backends[DEFAULT_ACCOUNT_ID]["aws"]
    iam.create_user(REGION, name)
    statement = {"Effect": "Allow", "Action": ALLOWED_ACTIONS[name], "Resource": "*"}
    iam.put_user_policy(name, name, json.dumps({"Version": "2012-10-17", "Statement": [statement]}))
    keys = iam.create_access_key(name)
    keys.access_key_id, keys.secret_access_key = access_key, secret_key


def denial(message: str) -> Response:
    body = f"<Error><Code>AccessDenied</Code><Message>{message}</Message></Error>"
    return Response(body, 403, mimetype="application/xml")


def application(token: str) -> WSGIApplication:
    lake = Lake()
    moto = create_backend_app("s3")
    moto.debug = False  # In debug mode Flask hands a fault to the server instead of logging it.

    @Request.application
    def route(request: Request) -> WSGIApplication:
        if request.path.startswith(CONTROL_PATH):
            return obey(request)
        if not request.headers.get("Authorization", "").startswith("AWS4-HMAC-SHA256 Credential="):
            # Moto crashes on these when it checks keys, and boto would retry the 500 for seconds.
            return denial("The lab's S3 takes only signed requests: no anonymous or presigned ones.")
        return moto

    def obey(request: Request) -> Response:
        if not hmac.compare_digest(request.headers.get("X-Token", "").encode(), token.encode()):
            return denial("This path is the lab's own.")
        if request.path == CONTROL_PATH + "reset":
            lake.reset()
        else:
            lake.deliver(**json.loads(request.data))
        return Response(status=204)

    return route


def main() -> None:
    secrets = json.loads(os.environ[SECRETS_VARIABLE])
    for name, keys in secrets["users"].items():
        add_user(name, *keys)
    server = loopback_server(application(secrets["token"]), MotoRequestHandler)
    draft = Path(PORT_FILE + ".draft")  # Renamed, so that the port is never read half written.
    draft.write_text(str(server.port))
    draft.rename(PORT_FILE)
    server.serve_forever()


if __name__ == "__main__":
    main()
