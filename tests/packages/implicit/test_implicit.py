"""implicit, whose recommendations take RAFT's selection."""


def test_recommends_what_the_cpu_does(package):
    package.job()
