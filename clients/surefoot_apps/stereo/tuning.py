"""The whole job in one call: a temporary server, the study file, and `surefoot run` on the scoring command."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import surefoot
from surefoot_apps.cli import app
from surefoot_apps.cli.serving import temporary_server
from surefoot_apps.files.study_file import read_study_file
from surefoot_apps.stereo.matcher import Settings

STUDY_FILE = Path(__file__).with_name("study.toml")


def tune(scene_options: Sequence[str], trials: int, jobs: int, seed: int) -> Settings:
    """The best settings found. `scene_options` are passed on to the scoring command."""
    name, definition = read_study_file(STUDY_FILE)
    command = [sys.executable, "-m", "surefoot_apps.stereo", "score", *scene_options]
    command = [re.sub(r"\{[^\W\d]\w*\}", r"{\g<0>}", word) for word in command]  # paths hold no placeholders
    command += [f"--{key.replace('_', '-')}={{{key}}}" for key in definition.parameters]

    os.environ.pop("SUREFOOT_CREDENTIALS", None)  # they are for some other server
    with temporary_server(ray="off") as address, surefoot.connect(address) as client:
        study = client.create_study(name, **vars(replace(definition, budget=trials, seed=seed)))
        try:
            app.run(["run", name, f"--address={address}", f"--jobs={jobs}", "--", *command])
        except SystemExit as ending:
            if ending.code:
                raise
        return Settings(**study.best().params)
