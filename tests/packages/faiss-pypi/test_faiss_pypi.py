"""PyPI's faiss-gpu, which has PTX, unlike its faiss-gpu-cu12."""


def test_finds_the_cpus_neighbours(package):
    package.succeeds("python", package.folder.parent / "faiss/job.py")
