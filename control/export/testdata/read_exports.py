"""Checks, with NumPy and meshio, the files that export_test.go wrote into a directory."""

import json
import math
import os
import sys

import meshio
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

STATES = ["x", "θ", "z", "a", "b", "c"]
TITLE = '=1+1 <a href="b"> & $c -- ]]>'


def check_fields(table, states):
    x = [table[name] for name in states]
    value = sum(10**i * (abs(v - 0.5) if i == 1 else v) for i, v in enumerate(x))
    # A hanging vertex is probed 2^-32 of a root cell away, and the steepest slope is 10^5.
    assert_allclose(table["value"], value, rtol=0, atol=1e-8 * 10 ** len(states))
    assert_array_equal(table["u"], x[0] / 3)
    assert_array_equal(table["sigma"], np.copysign(np.inf, x[0] - 0.01))


def check_tiling(points, simplices, axes):
    """Simplices that are all positive and add up to the box cannot stretch across a seam."""
    corners = points[simplices]
    volumes = np.linalg.det(corners[:, 1:] - corners[:, :1]) / math.factorial(len(axes))
    assert volumes.min() > 0
    assert_allclose(volumes.sum(), math.prod(STATES.index(name) + 2 for name in axes))
    # A Kuhn simplex holds its cell's lowest and highest corner.
    for end in corners.min(axis=1), corners.max(axis=1):
        assert (corners == end[:, None]).all(axis=2).any(axis=1).all()


def check_mesh(d, axes):
    vertices, cells = d["vertices"], d["cells"]
    assert_array_equal(vertices, np.stack([d[name] for name in axes], axis=1))
    lo, hi = vertices[cells[:, 0]], vertices[cells[:, -1]]
    upper = np.arange(2 ** len(axes))[:, None] >> np.arange(len(axes)) & 1
    assert_array_equal(vertices[cells], np.where(upper, hi[:, None], lo[:, None]))
    assert (hi > lo).all()
    assert_allclose((hi - lo).prod(axis=1).sum(), math.factorial(len(axes) + 1))
    assert_array_equal(d["value"][d["original"]], d["value"])
    if len(axes) > 1:
        assert_array_equal(d["original"] != np.arange(len(vertices)), d["θ"] == 2)
    if len(axes) <= 3:
        check_tiling(vertices, d["simplices"], axes)


def check(name, states, axes, shape=None, at={}):
    d = dict(np.load(name + ".npz", allow_pickle=False))
    about = json.loads(d["about"].item())
    assert list(d["axes"]) == about["axes"] == axes and list(d["fields"]) == ["value", "u", "sigma"]
    assert (about["title"], about["at"], about["parameters"], about["labels"]["x"]) == (TITLE, at, {"g": 2.5}, "<0>")
    if shape:
        assert d["value"].shape == shape and all(d[state].shape == () and d[state] == v for state, v in at.items())
        for axis, n in zip(axes, shape):
            assert_allclose(d[axis], np.linspace(-1, STATES.index(axis) + 1, n), rtol=0, atol=1e-15)
        d.update(zip(axes, np.meshgrid(*(d[axis] for axis in axes), indexing="ij")))
    else:
        check_mesh(d, axes)
    check_fields(d, states)

    table = np.genfromtxt(name + ".csv", delimiter=",", names=True, encoding="utf-8")
    assert list(table.dtype.names) == axes + list(at) + list(d["fields"])
    for column in table.dtype.names:
        assert_array_equal(table[column], np.broadcast_to(d[column], d["value"].shape).ravel())

    if len(axes) <= 3:
        mesh = meshio.read(name + ".vtu")
        (block,) = mesh.cells
        assert block.type == ["line", "triangle", "tetra"][len(axes) - 1]
        check_tiling(mesh.points[:, : len(axes)], block.data, axes)
        assert json.loads(mesh.field_data["about"].tobytes()) == about
        assert all(mesh.field_data["at." + state] == v for state, v in at.items())
        for axis in axes:
            assert_array_equal(mesh.points[:, mesh.field_data["axis." + axis].item()], table[axis])
        for column in axes + list(d["fields"]):
            assert_array_equal(mesh.point_data[column], table[column])


os.chdir(sys.argv[1])
for n in range(1, 7):
    check(f"mesh{n}", STATES[:n], STATES[:n])
    check(f"grid{n}", STATES[:n], STATES[:n][::-1], (5, 4, 3, 2, 3, 2)[:n])
check("slice", STATES[:4], ["a", "x"], (101, 51), {"θ": 1.25, "z": -0.5})

d = np.load("names.npz", allow_pickle=False)
assert len(set(d.files)) == len(d.files)
assert list(d["viz.axes"]) == ["cells", "axes"] and list(d["fields"]) == ["viz.sigma", "sigma", "define.about"]
assert d["viz.cells"].shape[1] == 4 and (d["sigma"] == d["cells"] / 3).all() and (d["define.about"] == 7).all()
