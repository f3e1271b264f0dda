import pytest
from weather_provider.operators import WeatherToS3Operator


def copy_day(day):
    """The operator, with its templates filled in as a run for that day would fill them."""
    operator = WeatherToS3Operator(
        task_id="fetch",
        weather_conn_id="weather",
        aws_conn_id="lake",
        start="{{ ds }}",
        end="{{ ds }}",
        bucket_name="our-flights",
        key="weather/{{ ds }}.csv",
    )
    operator.render_template_fields({"ds": day})
    return operator


def test_it_writes_the_day_as_csv_over_what_was_there(bucket):
    bucket.put_object(Key="weather/2013-02-09.csv", Body=b"stale")
    key = copy_day("2013-02-09").execute({})
    header, *rows = bucket.Object(key).get()["Body"].read().decode().splitlines()
    assert key == "weather/2013-02-09.csv"
    assert header == "weather_date,hour,origin,temp,wind_speed,wind_gust,precip,visib,time_hour"
    assert rows[0] == "2013-02-09,0,EWR,30.2,12.7,,0.0,10.0,2013-02-09T05:00:00Z"
    assert (len(rows), bucket.Object(key).metadata) == (72, {"rows": "72"})


def test_a_day_without_readings_fails_and_writes_nothing(bucket):
    with pytest.raises(ValueError, match="no readings from 2013-03-01"):
        copy_day("2013-03-01").execute({})
    assert list(bucket.objects.all()) == []
