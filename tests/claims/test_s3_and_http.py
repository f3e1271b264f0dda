"""What lessons 10 and 12 say about S3 and HTTP, where no cell shows it."""

import json
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import botocore.session
import pytest
import requests
import tenacity
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.http.exceptions import HttpErrorException
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.http.operators.http import HttpOperator
from airflow.providers.http.sensors.http import HttpSensor
from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import TaskDeferred
from airflow.sdk.log import redact
from botocore.exceptions import ClientError

from helpers.lab import register
from helpers.services.s3 import BUCKET, S3
from helpers.services.weather_api import WeatherApi

KEY = "flights/2013-02-08.csv"
ADDRESS = f"s3://{BUCKET}/{KEY}"
BLIZZARD = {"start": "2013-02-08", "end": "2013-02-08"}

pytestmark = pytest.mark.usefixtures("lab")


@pytest.fixture(scope="module")
def s3_server():
    server = S3()
    yield server
    server.stop()


@pytest.fixture
def lake(lab, s3_server):
    """S3 with one day's file, behind the id `lake`."""
    s3_server.reset()
    s3_server.deliver("2013-02-08")
    register("lake", s3_server.connection())
    return s3_server


@pytest.fixture
def api(lab):
    return lab.weather_api("weather")


def code_of(call):
    with pytest.raises(ClientError) as refusal:
        call()
    return refusal.value.response["Error"]["Code"]


def get_hook(api, **fields):
    return HttpHook(method="GET", http_conn_id=register("trial", api.connection() | fields))


def health_sensor(**options):
    return HttpSensor(task_id="wait", http_conn_id="weather", endpoint="health", **options)


# Lesson 10


def test_without_an_endpoint_the_hook_addresses_amazon(monkeypatch):
    """Lesson 10: leave `endpoint_url` out for Amazon's own S3. No request is sent."""
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    fields = {"conn_type": "aws", "login": "a", "password": "b", "extra": {"region_name": "eu-west-1"}}
    client = S3Hook(register("amazon", fields)).get_conn()
    assert (S3Hook.conn_type, client.meta.endpoint_url) == ("aws", "https://s3.eu-west-1.amazonaws.com")


def test_one_call_of_list_keys_reads_every_page(lake):
    """Lesson 10: one call to `list_keys` tells you everything that has arrived."""
    for day in ("2013-02-09", "2013-02-10"):
        lake.deliver(day)
    assert len(S3Hook("lake").list_keys(BUCKET, page_size=1)) == 3


def test_most_methods_take_a_full_address(lake, tmp_path):
    """Lesson 10: most methods that take a key also accept an `s3://` address."""
    hook, copy = S3Hook("lake"), f"s3://{BUCKET}/copy.csv"
    hook.load_file(hook.download_file(ADDRESS, local_path=str(tmp_path)), copy)
    assert hook.read_key(copy) == hook.read_key(KEY, BUCKET)


def test_delete_objects_takes_an_address_for_a_key_and_deletes_nothing(lake):
    """Lesson 10: deleting takes exact keys, and a key that does not exist is no error."""
    hook = S3Hook("lake")
    hook.delete_objects(BUCKET, ADDRESS)
    hook.delete_objects(BUCKET, [])
    assert hook.list_keys(BUCKET) == [KEY]


def test_binary_data_goes_through_a_file_which_nobody_clears(lake, tmp_path):
    """Lesson 10: `read_key` is for text, and `download_file` leaves its file behind."""
    hook = S3Hook("lake")
    hook.load_file_obj(BytesIO(b"\xff\xfe"), "binary", BUCKET)
    with pytest.raises(UnicodeDecodeError):
        hook.read_key("binary", BUCKET)
    assert Path(hook.download_file("binary", BUCKET, str(tmp_path))).read_bytes() == b"\xff\xfe"


@pytest.mark.parametrize(
    ("field", "code"), [("login", "InvalidAccessKeyId"), ("password", "SignatureDoesNotMatch")]
)
def test_a_listing_names_the_wrong_field_and_a_look_at_one_key_says_only_403(lake, field, code):
    """Lesson 10: the error codes come in an answer's body, and the answer to HEAD has none."""
    hook = S3Hook(register("wrong", lake.connection() | {field: "not-the-right-one"}))
    sensor = S3KeySensor(task_id="wait", aws_conn_id="wrong", bucket_key=ADDRESS)
    assert code_of(lambda: hook.list_keys(BUCKET)) == code
    assert code_of(lambda: hook.read_key(ADDRESS)) == "403"
    assert code_of(lambda: hook.check_for_key(ADDRESS)) == "403"
    assert code_of(lambda: hook.download_file(ADDRESS)) == "403"
    assert code_of(lambda: hook.load_string("", ADDRESS)) == "403"  # It looks before it writes.
    assert code_of(lambda: sensor.poke({})) == "403"


def test_amazon_documents_403_for_a_missing_key_without_list_bucket():
    """Lesson 10: moto does not imitate this rule, so read it in the description of S3 that boto3 ships."""
    model = botocore.session.get_session().get_service_model("s3")
    after_the_rule = model.operation_model("HeadObject").documentation.split("<code>s3:ListBucket</code>")
    assert "404 Not Found" in after_the_rule[2]
    assert "403 Forbidden" in after_the_rule[3]


def test_check_for_bucket_is_false_for_a_missing_bucket(lake):
    """Lesson 10: a refusal looks like a bucket that is not there, and `list_keys` tells them apart."""
    hook = S3Hook("lake")
    assert (hook.check_for_bucket(BUCKET), hook.check_for_bucket("elsewhere")) == (True, False)
    assert code_of(lambda: hook.list_keys("elsewhere")) == "NoSuchBucket"


def test_keys_that_only_read_cannot_delete(lake):
    """Lesson 10: a bug in a task with read-only keys cannot destroy data."""
    keys = {"login": lake.read_only.access_key, "password": lake.read_only.secret_key}
    reader = S3Hook(register("reader", lake.connection() | keys))
    with pytest.raises(Exception, match=r"AccessDenied|Errors when deleting"):
        reader.delete_objects(BUCKET, KEY)
    assert reader.check_for_key(ADDRESS)


def test_a_mistyped_id_writes_with_the_keys_of_the_aws_file(lake, monkeypatch, tmp_path):
    """Lesson 10: where the ambient keys work, a mistyped id writes to their account."""
    file = tmp_path / "credentials"
    file.write_text(
        f"[default]\naws_access_key_id={lake.access_key}\naws_secret_access_key={lake.secret_key}"
    )
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    monkeypatch.setenv("AWS_ENDPOINT_URL", lake.endpoint_url)
    S3Hook("lkae").load_string("Meant for a test", "stray.txt", BUCKET)
    assert S3Hook("lake").check_for_key("stray.txt", BUCKET)


def test_on_a_worker_a_mistyped_id_only_warns_and_a_lookup_first_refuses_it(live, deploy, lake):
    """Lesson 10: the fallback to the ambient keys, and the strict hook, with stored connections."""
    live.add_connection("s3_claims_lake", lake.connection())
    deploy("""
        from airflow.providers.amazon.aws.hooks.s3 import S3Hook
        from airflow.sdk import DAG, task

        def strict(conn_id):
            S3Hook.get_connection(conn_id)
            return S3Hook(conn_id).list_keys("nyc-flights")

        with DAG("s3_claims_ids"):
            task(lambda: S3Hook("lkae").get_credentials().access_key, task_id="lax")()
            task(strict, task_id="strict")("lkae")
            task(strict, task_id="stored")("s3_claims_lake")
    """)
    run = live.trigger("s3_claims_ids").wait(expect_failure=True)
    assert run.xcom == {"lax": "dummy-key", "stored": [KEY], "strict": None}
    logs = run.logs
    assert "Unable to find AWS Connection ID 'lkae', switching to empty." in logs["lax"]
    assert "isn't defined" in "".join(logs["strict"])


# Lesson 12


def test_a_redirect_to_https_keeps_the_login():
    """Lesson 12: a server may redirect to HTTPS, so that everything seems to work."""
    assert not requests.Session().should_strip_auth("http://api.example.com/", "https://api.example.com/")


def test_options_in_extra_are_not_sent_as_headers(api):
    """Lesson 12: `timeout`, `verify` and `proxies` are options, and every other key is a header."""
    get_hook(api, extra={"timeout": 30, "verify": False, "proxies": {}, "Note": "hello"}).run("health")
    assert api.requests[-1].headers.keys() & {"Timeout", "Verify", "Proxies", "Note"} == {"Note"}


def test_a_login_replaces_an_authorization_header_from_extra(api):
    """Lesson 12: a token in `extra` reaches the server only if the connection has no login."""
    extra = {"Authorization": "Bearer tulip-2024", "check_response": False}
    for login in (api.login, None):
        get_hook(api, login=login, extra=extra).run("health")
    assert [request.headers["Authorization"].split()[0] for request in api.requests] == ["Basic", "Bearer"]


def test_a_token_under_a_usual_header_name_is_masked(api):
    """Lesson 12: a header in `extra` is a fit place for a token."""
    extra = {"Authorization": "Bearer first-value", "X-Api-Key": "second-value", "X-Auth": "third-value"}
    get_hook(api, extra=extra).run("health")
    assert [redact(value) for value in extra.values()] == ["***", "***", "third-value"]


def test_a_request_has_no_timeout_by_default(api):
    """Lesson 12: `timeout` has no default."""
    with patch.object(requests.Session, "send", autospec=True, side_effect=requests.Session.send) as send:
        get_hook(api).run("health")
    assert send.call_args.kwargs["timeout"] is None


def test_a_timeout_in_a_uri_is_text_and_breaks_every_request(api, monkeypatch):
    """Lesson 12: set `timeout` in `extra`, as a number in JSON."""
    monkeypatch.setenv("AIRFLOW_CONN_TRIAL", f"http://etl:{api.password}@{api.host}:{api.port}?timeout=10")
    with pytest.raises(ValueError, match="must be an int, float or None"):
        HttpHook(method="GET", http_conn_id="trial").run("health")


@pytest.mark.parametrize("status", [400, 401, 403, 404, 429, 500, 599])
def test_run_makes_one_attempt_and_raises_from_400_up(api, status):
    """Lesson 12: the exception carries the status, and `None` if the server named no time to wait."""
    api.fail(status=status)
    with pytest.raises(HttpErrorException) as error:
        get_hook(api).run("health")
    assert (error.value.http_status_code, error.value.retry_after, len(api.requests)) == (status, None, 1)


def test_a_task_waits_five_minutes_to_retry():
    """Lesson 12: `retry_delay` is five minutes unless you set it."""
    assert BaseOperator(task_id="any").retry_delay == timedelta(minutes=5)


@pytest.mark.parametrize(("reraise", "error"), [(True, HttpErrorException), (False, tenacity.RetryError)])
def test_pauses_double_and_reraise_gives_the_real_error(api, reraise, error):
    """Lesson 12: what the rules for `run_with_advanced_retry` do."""
    pauses = []
    rules = {"wait": tenacity.wait_exponential(multiplier=0.2), "stop": tenacity.stop_after_attempt(4)}
    api.fail(times=4)
    with pytest.raises(error):
        get_hook(api).run_with_advanced_retry(rules | {"reraise": reraise, "sleep": pauses.append}, "health")
    assert pauses == [0.2, 0.4, 0.8]


def test_without_stop_tenacity_goes_on(api):
    """Lesson 12: keep `stop`, since tenacity otherwise never gives up."""
    api.fail(times=30)
    assert get_hook(api).run_with_advanced_retry({}, "health").ok


def test_the_allowlist_replaces_404_and_must_be_text(api):
    """Lesson 12: a 404 means "not yet" until you give a list of your own."""
    api.fail(times=3, status=404)
    assert health_sensor().poke({}) is False
    with pytest.raises(HttpErrorException):
        health_sensor(response_error_codes_allowlist=["503"]).poke({})
    with pytest.raises(TypeError):
        health_sensor(response_error_codes_allowlist=[404]).poke({})


def test_no_allowlist_covers_a_server_that_is_down(api):
    """Lesson 12: the allowlist is for statuses. A lost connection needs the task's `retries`."""
    sensor = health_sensor(response_error_codes_allowlist=["404", "429", "503"])
    with (
        patch.object(requests.Session, "send", side_effect=requests.ConnectionError),
        pytest.raises(requests.ConnectionError),
    ):
        sensor.poke({})


def test_the_operator_posts_and_hands_on_the_text_of_every_page(api):
    """Lesson 12: the operator defaults to POST, and without a filter returns each page's text."""

    def second_page(response):
        return None if response.json()["offset"] else {"data": {"offset": 50}}

    options = {"task_id": "fetch", "http_conn_id": "weather", "endpoint": "weather", "data": BLIZZARD}
    assert HttpOperator(**options).method == "POST"
    pages = HttpOperator(method="GET", pagination_function=second_page, **options).execute({})
    assert [len(json.loads(page)["results"]) for page in pages] == [50, 22]


def test_a_response_check_makes_the_sensor_ignore_deferrable(api):
    """Lesson 12: an `HttpSensor` that has a `response_check` pokes, though told to defer."""
    api.fail(times=2, status=404)
    with pytest.raises(TaskDeferred):
        health_sensor(deferrable=True).execute({})
    health_sensor(deferrable=True, response_check=lambda response: True, poke_interval=0).execute({})
    assert [request.status for request in api.requests] == [404, 404, 200]


def test_a_deferred_http_sensor_repeats_a_refused_login_without_a_pause(live, deploy):
    """Lesson 12: any error but a 404 ends the wait on a worker. In the trigger, none does."""
    api = WeatherApi()
    try:
        live.add_connection("http_claims_weather", api.connection())
        deploy("""
            from airflow.providers.http.sensors.http import HttpSensor
            from airflow.sdk import DAG

            with DAG("http_claims_deferred"):
                HttpSensor(
                    task_id="wait",
                    http_conn_id="http_claims_weather",
                    endpoint="health",
                    deferrable=True,
                    poke_interval=3600,
                )
        """)
        api.fail(times=1, status=404)
        api.fail(times=50, status=401)
        run = live.trigger("http_claims_deferred").wait()
    finally:
        api.stop()
    assert [request.status for request in api.requests] == [404, *[401] * 50, 200]
    assert run.states == {"wait": "success"}
