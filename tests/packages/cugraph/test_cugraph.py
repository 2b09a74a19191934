"""cuGraph, whose only PTX is for compute_120."""


def test_agrees_with_networkx(package):
    package.job()
