import pytest

from fluxml.passwords import holds_password, without_passwords
from tests.execution.stage import all_runs
from tests.support import ROOT, fluxml, free_port, python


@pytest.mark.parametrize("password", ["s3cret", "s3c/ret", "s3c@ret", "s3c%40ret", "s3:cret"])
@pytest.mark.parametrize(
    "form", ["postgresql://me:{}@db/x", "postgresql:/me:{}@db/x", "x://db/y?a=1&password={}"]
)
def test_a_password_is_found_and_hidden(form, password):
    assert holds_password(form.format(password))
    assert without_passwords(f"'{form.format(password)}' failed") == f"'{form.format('***')}' failed"


@pytest.mark.parametrize(
    "text", ["models:/nee@champion", "postgresql://me@db:5432/x", "http://host:5000/a@b"]
)
def test_other_addresses_are_left_alone(text):
    assert not holds_password(text) and without_passwords(text) == text


@pytest.mark.parametrize(
    "command", ["run URL", "run nee URL", "predict URL URL --out x", "ui URL", "run nee --address URL"]
)
def test_no_message_repeats_a_password_from_the_command_line(command):
    done = fluxml(*command.replace("URL", "postgresql://me:s3cret@127.0.0.1:9/x").split(), status=2)
    assert "s3cret" not in done.stdout + done.stderr


def test_the_password_of_a_tracking_server_that_is_down_is_not_printed():
    uri = f"http://me:s3cret@127.0.0.1:{free_port()}"
    done = fluxml(
        *("predict", "models:/a/1", "b.csv", "--out", "c.csv"),
        status=2,
        MLFLOW_TRACKING_URI=uri,
        MLFLOW_HTTP_REQUEST_MAX_RETRIES="0",
    )
    assert "cannot be fetched" in done.stderr and "s3cret" not in done.stderr


@pytest.mark.parametrize(("backend", "status", "runs"), [("local", 1, 1), ("ray", 2, 0)])
def test_a_password_among_a_projects_parameters_is_refused(backend, status, runs):
    options = [
        "--env-manager",
        "local",
        "--backend",
        backend,
        "-P",
        "data=postgresql://me:s3cret@127.0.0.1:9/x",
    ]
    done = python("-m", "mlflow", "run", ROOT, *options, status=status)
    assert ("is now in the tracking store" if runs else "MLflow would log it") in done.stderr
    assert len(all_runs()) == runs
