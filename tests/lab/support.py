"""Studies and credentials for these tests."""

import surefoot
from surefoot_service.operations.credentials import credentials_for
from surefoot_service.rpc.auth import create_token


def new_study(client, name="bowl", **options):
    parameters = {"x": surefoot.Float(0, 1), "y": surefoot.Float(0, 1)}
    return client.create_study(name, parameters=parameters, maximize="height", seed=0, **options)


def height(params):
    return 1 - (params["x"] - 0.3) ** 2 - (params["y"] - 0.6) ** 2


def run_trials(study, count):
    for _ in range(count):
        trial = study.suggest()
        trial.report(height(trial.params))


def fitted_on_ray(study):
    """Runs one more trial, and says whether the fit in use came from Ray."""
    run_trials(study, 1)
    return study.diagnostics().fitted_on.startswith("ray worker")


def new_credentials(server, name, role="worker"):
    with server.store.writing() as db:
        secret = create_token(db, name, role)
    return surefoot.Credentials(**credentials_for(server.store, secret, None))
