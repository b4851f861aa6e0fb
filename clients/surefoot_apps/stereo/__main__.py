"""Score OpenCV's semi-global matcher on a stereo pair, or tune it."""

import argparse
import json
import sys
import time
from dataclasses import fields
from pathlib import Path

import cv2

from surefoot_apps.stereo.matcher import CHANNELS, LARGEST_PENALTY, MODES, Settings, bad_pixels, match
from surefoot_apps.stereo.picture import save_picture
from surefoot_apps.stereo.scene import BadInput, Disparity, Scene, motorcycle, read_scene

INFEASIBLE = 3  # the exit code that tells `surefoot run` to blame the settings
HOPELESS = 80.0  # bad pixels, in percent, that no sound pair gives under the documented settings


def score(args: argparse.Namespace, scene: Scene) -> None:
    settings = Settings(**{field.name: getattr(args, field.name) for field in fields(Settings)})
    if (p2 := settings.penalties()[1]) > LARGEST_PENALTY:
        print(f"P2 would be {p2}, and the matcher overflows above {LARGEST_PENALTY}", file=sys.stderr)
        sys.exit(INFEASIBLE)
    disparity, seconds = _timed_match(scene, settings)
    print(json.dumps({"bad_pixels": bad_pixels(disparity, scene.truth), "seconds": seconds}))


def tune(args: argparse.Namespace, scene: Scene) -> None:
    from surefoot_apps.stereo import tuning  # here, so that each scoring job starts without the client

    if (bad := bad_pixels(match(scene, Settings()), scene.truth)) > HOPELESS:
        raise BadInput(f"{bad:.0f}% of the pixels are bad before tuning: check the order of --pair, and --truth-scale")
    scene_options = ["--pair", *(str(path.resolve()) for path in args.pair)] if args.pair else []
    best = tuning.tune([*scene_options, f"--truth-scale={args.truth_scale}"], args.trials, args.jobs, args.seed)
    disparities = []
    for title, settings in (("OpenCV's documented settings", Settings()), ("Tuned settings", best)):
        disparity, seconds = _timed_match(scene, settings)
        print(f"{title}: {bad_pixels(disparity, scene.truth):.2f}% bad pixels in {1000 * seconds:.0f} ms")
        disparities.append(disparity)
    print("The tuned P1 and P2, as OpenCV takes them: {} and {}".format(*best.penalties()))
    save_picture(args.picture, scene, *disparities)
    print(f"Saved {args.picture}")


def _timed_match(scene: Scene, settings: Settings) -> tuple[Disparity, float]:
    """On one thread and in CPU time, so that jobs that run side by side neither slow nor skew each other."""
    cv2.setNumThreads(1)
    began = time.thread_time()
    return match(scene, settings), time.thread_time() - began


def _png_path(text: str) -> Path:
    path = Path(text)
    if path.suffix.lower() != ".png" or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} must end in .png, and be in a folder that exists")
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m surefoot_apps.stereo", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")
    scoring = commands.add_parser("score", help="match once, and print bad pixels and seconds as JSON")
    tuning = commands.add_parser("tune", help="tune through `surefoot run`, and save a picture")
    for command in (scoring, tuning):
        command.add_argument(
            "--pair", nargs=3, type=Path, metavar=("LEFT", "RIGHT", "TRUTH"), help="default: scikit-image's motorcycle"
        )
        command.add_argument("--truth-scale", type=float, default=1.0, help="what to divide the values in TRUTH by")

    choices = {"mode": tuple(MODES), "channels": CHANNELS}
    for name, default in vars(Settings()).items():
        option = f"--{name.replace('_', '-')}"
        scoring.add_argument(
            option, type=type(default), default=default, choices=choices.get(name), help=f"default: {default}"
        )
    scoring.set_defaults(action=score)

    tuning.add_argument("--trials", type=int, default=60)
    tuning.add_argument("--jobs", type=int, default=4, help="how many at a time")
    tuning.add_argument("--seed", type=int, default=0)
    tuning.add_argument("--picture", type=_png_path, default="stereo.png", help="default: stereo.png")
    tuning.set_defaults(action=tune)
    return parser


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if min(getattr(args, name, 1) for name in ("trials", "jobs", "truth_scale")) <= 0:
        parser.error("--trials, --jobs and --truth-scale must be above 0")
    try:
        scene = read_scene(args.pair[0], args.pair[1], args.pair[2], args.truth_scale) if args.pair else motorcycle()
        args.action(args, scene)
    except BadInput as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
