"""Closes the loop of Gymnasium's Pendulum-v1 with an exported controller; see docs/c-export.md.

Usage: python gymnasium_pendulum.py ./pendulum.so
"""
import ctypes
import math
import statistics
import sys

import gymnasium

EPISODE_COUNT = 100

library = ctypes.CDLL(sys.argv[1])
library.pendulum_policy.argtypes = [ctypes.POINTER(ctypes.c_double)] * 2


def choose_action(observation):
    """Returns the torque for an observation, which is cos θ, sin θ and ω."""
    cosine, sine, omega = map(float, observation)
    state = (ctypes.c_double * 2)(math.atan2(sine, cosine), omega)
    control = (ctypes.c_double * 1)()
    result = library.pendulum_policy(state, control)
    if result != 0:
        raise RuntimeError(f"pendulum_policy returned {result} for the state {list(state)}")
    return list(control)


def run_episode(environment, seed):
    """Returns the sum of an episode's rewards."""
    observation, _ = environment.reset(seed=seed)
    total = 0.0
    while True:
        observation, reward, is_terminated, is_truncated, _ = environment.step(choose_action(observation))
        total += float(reward)
        if is_terminated or is_truncated:
            return total


environment = gymnasium.make("Pendulum-v1")
returns = [run_episode(environment, seed) for seed in range(EPISODE_COUNT)]
print(f"mean return {statistics.mean(returns):.1f}, standard deviation {statistics.stdev(returns):.1f}, worst {min(returns):.1f}")
