"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, Token, validators

from scenarios import SCENARIOS

Name = Annotated[str, Parameter(help=f"The scenario: {', '.join(SCENARIOS)}; or FILE.py.")]
Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=10**7))]
Workers = Annotated[
    int | None,
    Parameter(validator=validators.Number(gte=1, lte=60), help="Processes. By default one a core."),
]
Seeds = Annotated[str | None, Parameter(help="Worlds, as in 0-19 or 3,7.")]
Suite = Annotated[Literal["standard", "hard"] | None, Parameter(help="By default standard.")]
ConfigFile = Annotated[Path | None, Parameter(help="A TOML file of parameters.")]
Assignments = Annotated[
    list[str] | None, Parameter(name="--set", help="KEY=VALUE, over the file's. May be repeated.")
]
AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON.")]
ClassMap = Annotated[
    Path | None, Parameter(help="A TOML file that maps the data's labels to the classes.")
]
Ignored = Annotated[
    list[str] | None, Parameter(help="A label of the data to leave out. May be repeated.")
]
ModelSource = Annotated[
    str | None,
    Parameter(help="A shipped model's name, FILE.onnx or FILE.py:OBJECT. By default the paper's."),
]


def _in_order(_type: type, tokens: Sequence[Token]) -> list[Any]:
    """The first of either flag is the system under test, so they share one list."""
    return [((token.keyword or "").lstrip("-"), token.value) for token in tokens]


Systems = Annotated[list[str] | None, Parameter(name=["--model", "--agent"], converter=_in_order)]


def gather_settings(
    kind: Any,
    base: dict[str, Any],
    file: Path | None,
    suite: str | None,
    assignments: Sequence[str] | None,
) -> Any:
    from envs.settings import checked
    from perception.toml_file import read_toml
    from scenarios.harness.config import merged, parse_assignment

    layers = [base, read_toml(file) if file else {}, {"suite": suite} if suite else {}]
    return checked(kind, merged(layers + [parse_assignment(text) for text in assignments or ()]))
