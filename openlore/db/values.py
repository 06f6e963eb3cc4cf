"""Single values that all nodes and the command line share, such as a signing key."""

from sqlalchemy import Connection, delete, insert, select

from openlore.db.account_schema import shared_values


def get(connection: Connection, name: str) -> str | None:
    query = select(shared_values.c.value).where(shared_values.c.name == name)
    value: str | None = connection.scalar(query)
    return value


def put(connection: Connection, name: str, value: str) -> None:
    connection.execute(delete(shared_values).where(shared_values.c.name == name))
    connection.execute(insert(shared_values), {"name": name, "value": value})


def get_or_set(connection: Connection, name: str, proposed: str) -> str:
    """The stored value; `proposed` is stored first if there is none."""
    if (value := get(connection, name)) is not None:
        return value
    put(connection, name, proposed)
    return proposed
