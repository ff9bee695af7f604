"""`skyloop serve`, `export` and `airsim`."""

import logging
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter, validators

from scenarios.cli import options

WorldName = Annotated[
    str, Parameter(help="The world: forest, field, district, seaside or airspace.")
]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**31), help="Which world.")]
Fixed = Annotated[
    list[str] | None,
    Parameter(name="--set", help="A condition, as in density=0.9. May be repeated."),
]
Dialect = Annotated[
    Literal["airsim", "colosseum", "cosys"],
    Parameter(help="AirSim 1.8.1, Colosseum 2.3 or Cosys-AirSim."),
]

app = App(name="airsim", help="Set up and check your own AirSim.", sort_key=100)


def _build(name: str, seed: int, suite: str | None, assignments: list[str] | None) -> Any:
    from envs.worlds.catalogue import build_world
    from scenarios.harness.config import merged, parse_assignment

    fixed = merged([parse_assignment(text.removeprefix(f"{name}.")) for text in assignments or ()])
    return build_world(name, seed, suite or "standard", fixed)


def _settings(path: Path | None) -> Any:
    from envs.airsim.server.recorder import HOME
    from envs.airsim.settings import Settings, SettingsFile, read_settings
    from scenarios.harness.terminal import say

    usual = (folder / "settings.json" for folder in (Path(), HOME.expanduser()))
    if not (path := path or next((each for each in usual if each.exists()), None)):
        return SettingsFile(Settings())
    file = read_settings(path)
    say(
        f"Settings: {path}"
        + f". These have no effect here: {', '.join(file.no_effect)}" * bool(file.no_effect)
    )
    return file


def serve(
    world: WorldName,
    /,
    *,
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))] = None,
    host: str = "127.0.0.1",
    seed: Seed = 0,
    suite: options.Suite = None,
    assignments: Fixed = None,
    settings: Path | None = None,
    dialect: Dialect = "airsim",
    clock: Literal["free", "stepped"] = "free",
    scene_out: Path | None = None,
) -> None:
    """Serve a world over AirSim's protocol, until Ctrl-C.

    Parameters
    ----------
    port
        By default the settings' own, or 41451. 0 takes any free one.
    host
        The address to listen on. The protocol has no passwords.
    settings
        By default settings.json in this folder or in ~/Documents/AirSim, as AirSim does.
    clock
        stepped runs only while a move needs it, at full speed.
    scene_out
        Write the scene file that scenarios need to run here.
    """
    import asyncio

    from envs.airsim.dialects import DIALECTS
    from envs.airsim.server.clock import Clock
    from envs.airsim.server.network import Server
    from envs.airsim.server.simulation import Simulation
    from scenarios.harness.terminal import working
    from scenarios.harness.workers import budget_threads, cores

    if not host:
        raise ValueError("--host is empty; to listen on every interface, say 0.0.0.0")
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    budget_threads(cores())
    file = _settings(settings)
    with working("Building the world (the first run compiles the simulator, in about 20 s)"):
        built = _build(world, seed, suite, assignments)
        sim = Simulation(built.world, file, DIALECTS[dialect], seed, Clock(clock == "stepped"))
        sim.warm_up()
    if scene_out:
        built.write_scene(scene_out)

    def announce(port: int) -> None:
        vehicles = ", ".join(sim.vehicles)
        address = f"[{host}]" if ":" in host else host
        print(
            f"Serving {world} {seed} as {sim.dialect.title}, with {vehicles}, at airsim://{address}:{port}",
            flush=True,
        )

    with suppress(KeyboardInterrupt):
        asyncio.run(
            Server(sim).run(host, file.settings.api_server_port if port is None else port, announce)
        )


def export(
    world: WorldName,
    /,
    *,
    out: Path | None = None,
    seed: Seed = 0,
    suite: options.Suite = None,
    assignments: Fixed = None,
) -> None:
    """Write a world as glTF for Unreal or Blender, with its scene file beside it.

    Parameters
    ----------
    out
        A new .glb file. By default WORLD-SEED.glb.
    """
    from envs.gltf import write_gltf
    from scenarios.harness.terminal import working

    out = out or Path(f"{world}-{seed}.glb")
    if out.exists() or out.suffix.lower() != ".glb":
        raise ValueError(f"--out must name a new .glb file, and {out} does not")
    with working("Exporting"):
        built = _build(world, seed, suite, assignments)
        built.write_scene(out.with_suffix(".toml"))
        write_gltf(built.world, built.road, out)
    print(f"World: {out}\nScene file: {out.with_suffix('.toml')}")


@app.command
def settings(
    name: options.Name,
    /,
    *,
    out: Path | None = None,
    dialect: Dialect = "airsim",
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Write the settings.json that a scenario needs.

    Parameters
    ----------
    out
        A new file. By default the settings are printed.
    """
    from envs.airsim.dialects import DIALECTS
    from envs.airsim.settings import settings_for
    from scenarios.harness.scenario import find_scenario

    scenario = find_scenario(name)
    chosen = options.gather_settings(scenario.settings, {}, config, None, assignments)
    vehicles = getattr(chosen, "drones", 1)
    content = settings_for(chosen.camera, DIALECTS[dialect], vehicles, scenario.airsim_mode)
    if out is None:
        print(content.decode(), end="")
        return
    with out.open("xb") as file:
        file.write(content)
    print(f"Settings: {out}")


@app.command
def check(
    address: str = "airsim://127.0.0.1:41451",
    /,
    *,
    scene: Path | None = None,
    as_json: options.AsJson = False,
) -> None:
    """Report a simulator's dialect, vehicles, cameras and image rate. It changes nothing.

    Parameters
    ----------
    address
        As in airsim://HOST:PORT.
    scene
        A scene file, whose vehicle and camera are timed.
    """
    import json

    from envs.airsim.client import Client
    from envs.airsim.survey import survey
    from envs.scene_file import SceneFile, read_scene

    file = read_scene(scene).file if scene else SceneFile()
    client = Client(address, file.timeout_s)
    with closing(client.transport):
        found = survey(client, file)
    if as_json:
        print(json.dumps(found))
        return
    print(f"Dialect: {client.dialect.title}\nMode: {found['mode']}")
    for vehicle, cameras in found["cameras"].items():
        print(f"Vehicle {vehicle}, with cameras: {', '.join(cameras)}")
    print("Images: {images_per_s:.0f} a second, at {width}×{height}".format(**found))
