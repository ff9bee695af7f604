"""Learn to follow a trail with Stable-Baselines3, from the state-only observation.

python examples/train_sb3.py [STEPS]
"""

import sys

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import envs  # noqa: F401 - registers the environments


def trail(world: int) -> gymnasium.Env:
    arguments = {"observation": "state", "world": world, "forest": {"length_m": 60.0}}
    return Monitor(gymnasium.make("Skyloop/ForestTrail-v0", **arguments))


learner = PPO("MlpPolicy", trail(world=1_000_000), n_steps=512, seed=0, device="cpu")
learner.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 30_000)
mean, spread = evaluate_policy(learner, trail(world=0), n_eval_episodes=5)
print(f"Reward on a trail that it has not seen: {mean:.0f} ± {spread:.0f}")
