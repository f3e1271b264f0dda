"""Reads Airflow's own tables, where no public call gives the answer in this process."""

from typing import Any


def xcoms_of(instances: list[Any]) -> dict[Any, dict[str, Any]]:
    """Each task instance's XComs, as a later task would receive them."""
    from airflow.models.xcom import XComModelV2 as XCom
    from airflow.sdk.serde import deserialize
    from airflow.utils.session import create_session
    from sqlalchemy import select

    found: dict[Any, dict[str, Any]] = {ti.id: {} for ti in instances}
    query = select(XCom.task_instance_id, XCom.key, XCom.value).where(XCom.task_instance_id.in_(found))
    with create_session() as session:
        for instance, key, value in session.execute(query.order_by(XCom.key)):
            found[instance][key] = deserialize(value)
    return found
