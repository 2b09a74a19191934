"""A pytest plug-in for numba-cuda's own suite: runs its GPU tests in a seeded order until enough
have given a verdict, and writes those down."""

import json
import random
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sample-seed", type=int)
    parser.addoption("--sample-size", type=int)
    parser.addoption("--sample-verdicts", type=Path)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Sample(config))


@pytest.fixture(scope="class")
def initialize_from_pytest_config(request: pytest.FixtureRequest) -> None:
    """The suite needs this fixture, but its wheel leaves out the conftest.py that has it."""
    request.cls._dump_failed_filechecks = False


def needs_gpu(item: pytest.Function) -> bool:
    from numba.cuda.testing import CUDATestCase

    return item.cls is not None and issubclass(item.cls, CUDATestCase)


class Sample:
    def __init__(self, config: pytest.Config) -> None:
        self.options = config.option
        self.verdicts: dict[str, bool] = {}

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        items[:] = sorted(filter(needs_gpu, items), key=lambda item: item.nodeid)
        random.Random(self.options.sample_seed).shuffle(items)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """There is a report for each phase and for each subtest, and any may fail the test."""
        if report.failed:
            self.verdicts[report.nodeid] = False
        elif report.passed and report.when == "call":
            self.verdicts.setdefault(report.nodeid, True)
        elif report.skipped and self.verdicts.get(report.nodeid):
            del self.verdicts[report.nodeid]

    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        if len(self.verdicts) >= self.options.sample_size:
            item.session.shouldstop = "the sample is complete"

    def pytest_sessionfinish(self) -> None:
        self.options.sample_verdicts.write_text(json.dumps(self.verdicts))
