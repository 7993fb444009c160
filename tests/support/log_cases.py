"""What the tests of the three profilers' logs share."""
import re

from support import cli

LOGS = cli.FIXTURES / "logs"
SCALE = 1 if cli.IS_SANITIZED else 4


def short(name):
    """Shop!Shop.App.Main(String[]) is Main."""
    return re.sub(r"\(.*", "", name).split(".")[-1] if "!" in name else name


def table(rows, *columns, key="name"):
    """The columns' values by the short name of each row. No name may come twice."""
    found = {short(row[key]): tuple(row[column] for column in columns) for row in rows}
    assert len(found) == len(rows), rows
    return found if len(columns) > 1 else {name: values[0] for name, values in found.items()}


def outline(rows, *columns):
    return [(row["depth"], short(row["name"]), *(row[c] for c in columns)) for row in rows]


def facts(*arguments):
    return {row["key"]: row["value"] for row in cli.rows(*arguments)}


def numbered(rows, column):
    """The non-zero values of the functions F1, F2 and so on, by their number."""
    return {int(name[1:]): value for name, value in table(rows, column).items()
            if value and re.fullmatch(r"F\d+", name)}
