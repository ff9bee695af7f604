"""What every environment promises, and then the forest's own rules."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector.utils import iterate

import envs  # noqa: F401
from agents.trail import blind, oracle

FOREST = "Skyloop/ForestTrail-v0"
SMALL = {"forest": {"length_m": 10.0}, "camera": {"width": 64, "height": 48}}
EVERY = {
    FOREST: {"forest": SMALL["forest"]},
    "Skyloop/FieldRoad-v0": {"field": {"length_m": 10.0}},
    "Skyloop/Patrol-v0": {"district": {"length_m": 10.0}},
    "Skyloop/Landmarks-v0": {"seaside": {"length_m": 20.0}},
    "Skyloop/AirToAir-v0": {},
}
FORWARD = np.float32([1, 0, 0])


def fly(agent, seed, **arguments):
    env = gymnasium.make(FOREST, observation="state", **arguments)
    (state, info), total, has_ended = env.reset(seed=seed), 0.0, False
    while not has_ended:
        state, reward, terminated, truncated, info = env.step(agent(state))
        total, has_ended = total + reward, terminated or truncated
    return total, terminated, info


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", ["camera", "state"])
@pytest.mark.parametrize("name", EVERY)
def test_gymnasium_accepts_it(name, observation):
    env = gymnasium.make(
        name,
        observation=observation,
        render_mode="rgb_array",
        camera=SMALL["camera"],
        **EVERY[name],
    )
    check_env(env.unwrapped)
    env.reset()
    assert env.render().shape == (48, 64 * 3 if "Patrol" in name else 64, 3)


@pytest.mark.parametrize("name", EVERY)
def test_observations_vary_share_no_memory_and_come_late(name):
    def observations(latency):
        env = gymnasium.make(
            name, latency=latency, control_hz=10, camera=SMALL["camera"], **EVERY[name]
        )
        onwards = np.zeros(env.action_space.shape, "f4")
        onwards[..., 0] = 0.5
        return [env.reset(seed=0)[0]] + [env.step(onwards)[0] for _ in range(5)]

    seen, late = observations(0), observations(0.2)
    for key in seen[0].keys() - {"age", "heard", "landmarks", "plan"}:
        assert len({each[key].tobytes() for each in seen}) > 3
    assert not any(np.shares_memory(seen[0][key], seen[1][key]) for key in seen[0])
    np.testing.assert_array_equal(late[5]["image"], seen[3]["image"])


@pytest.mark.parametrize("world", [None, 7])
@pytest.mark.parametrize("observation", ["camera", "state"])
def test_a_batch_gives_the_bytes_of_single_environments(observation, world):
    arguments = SMALL | {"observation": observation, "world": world, "latency": 0.15, "speed": 5}
    batch = gymnasium.make_vec(FOREST, 2, **arguments)
    singles = gymnasium.make_vec(FOREST, 2, "sync", **arguments)
    assert type(batch).__name__ == "ForestTrailVectorEnv"
    assert data_equivalence(batch.reset(seed=3)[0], singles.reset(seed=3)[0], exact=True)
    rng, endings = np.random.default_rng(0), 0
    for _ in range(60):
        actions = rng.uniform([0.3, -1, -1], 1, (2, 3)).astype("f4")
        ours, theirs = batch.step(actions), singles.step(actions)
        assert data_equivalence(ours[:4], theirs[:4], exact=True)
        np.testing.assert_array_equal(ours[4]["position"], theirs[4]["position"])
        assert all(
            each in batch.single_observation_space
            for each in iterate(batch.observation_space, ours[0])
        )
        endings += ours[2].sum()
    assert endings > 2


def test_latency_is_in_simulated_time():
    def states(latency, control_hz):
        env = gymnasium.make(
            FOREST, observation="state", latency=latency, control_hz=control_hz, **SMALL
        )
        env.reset(seed=0)
        return np.array([env.step(FORWARD)[0] for _ in range(control_hz)])

    prompt = states(0.0, 10)
    np.testing.assert_array_equal(states(0.3, 10)[3:], prompt[:-3])
    np.testing.assert_allclose(states(0.25, 10)[2:, 3], states(0.0, 20)[:-4:2, 3], atol=0.03)


def test_late_and_dropped_frames_repeat_earlier_ones():
    def images(**arguments):
        env = gymnasium.make(FOREST, **SMALL | arguments)
        return [env.reset(seed=0)[0]["image"].tobytes()] + [
            env.step(FORWARD / 2)[0]["image"].tobytes() for _ in range(30)
        ]

    prompt = images()
    assert images(latency=0.2) == prompt[:1] * 2 + prompt[:-2]
    lossy = images(camera=SMALL["camera"] | {"drop_rate": 0.5})
    assert 8 < len(set(lossy)) < 24
    assert all(lossy[step] in (prompt[step], lossy[step - 1]) for step in range(1, 31))


@pytest.mark.parametrize("suite", ["standard", "hard"])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_oracle_arrives_and_the_blind_do_not(seed, suite):
    earned, _, info = fly(oracle, seed, suite=suite)
    assert (info["event"], earned > 850) == ("goal", True)
    earned, terminated, info = fly(blind, seed, suite=suite)
    assert (info["event"] in ("off_trail", "collision"), terminated, earned < 300) == (True,) * 3


def test_the_reward_alone_teaches_a_policy_to_fly_another_trail():
    """The cross-entropy method, over linear policies that start from nothing."""
    batch = gymnasium.make_vec(FOREST, 96, observation="state", world=1_000_000)
    rng, mean, spread = np.random.default_rng(0), np.zeros((4, 3)), np.ones((4, 3))
    for _ in range(6):
        policies, earned = rng.normal(mean, spread, (96, 4, 3)), np.zeros(96)
        states, _ = batch.reset(seed=0)
        for _ in range(150):
            actions = np.einsum("ni,nij->nj", states[:, :3], policies[:, 1:]) + policies[:, 0]
            states, reward, *_ = batch.step(actions)
            earned += reward
        elite = policies[np.argsort(earned)[-12:]]
        mean, spread = elite.mean(axis=0), elite.std(axis=0) + 0.1
    _, _, info = fly(lambda state: state[:3] @ mean[1:] + mean[0], 5)
    assert info["event"] == "goal"


def test_hovering_earns_nothing_and_runs_out_of_time():
    earned, terminated, info = fly(lambda _: np.zeros(3), 0, **SMALL)
    assert (info["event"], terminated, info["time_s"]) == ("timeout", False, 12.5)
    assert abs(earned) < 1


def test_interventions_put_the_drone_back():
    _, _, info = fly(blind, 1, interventions=True)
    assert (info["event"], info["interventions"] > 3) == ("goal", True)


def test_a_nan_action_ends_the_episode_as_the_agents_error():
    _, terminated, info = fly(lambda _: np.float32([1, np.nan, 0]), 0, **SMALL)
    assert (terminated, info["event"]) == (True, "agent_error")
    assert np.isfinite(info["position"]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sped": 3}, "did you mean speed"),
        ({"density": 0.5}, "did you mean forest.density"),
        ({"latency": float("nan")}, "latency"),
        ({"forest": {"density": 2}}, "density"),
        ({"camera": {"width": 10**6}}, "camera.width"),
        ({"observation": "lidar"}, "'camera' or 'state'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make(FOREST, **arguments)


@pytest.mark.parametrize("name", ["Patrol", "AirToAir"])
@pytest.mark.parametrize("latency", [0.0, 0.1])
def test_the_clock_does_not_drift_at_a_rate_that_decimals_cannot_hold(name, latency):
    env = gymnasium.make(f"Skyloop/{name}-v0", observation="state", control_hz=3, latency=latency)
    env.reset(seed=0)
    times = [env.step(0 * env.action_space.low)[4]["time_s"] for _ in range(6)]
    assert times[2::3] == [1.0, 2.0]
