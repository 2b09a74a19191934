"""cuML, whose only PTX is for compute_120."""


def test_fits_scikit_learns_models(package):
    package.job()
