"""Arguments with places for a trial's values."""

import re
from collections.abc import Sequence

import surefoot
from surefoot_apps.files.names import closest
from surefoot_apps.files.values import spell


class Template:
    """`{name}` stands for a parameter, a context or `trial_id`, and `{{word}}` for `{word}` itself.

    Other braces, as in JSON, an awk program or `${HOME}`, stay as they are.
    """

    def __init__(self, arguments: Sequence[str], definition: surefoot.Definition) -> None:
        self._arguments = list(arguments)
        names = ["trial_id", *definition.parameters, *definition.context]
        word = "|".join([*map(re.escape, names), r"[^\W\d]\w*"])
        self._place = re.compile(rf"\{{(\{{(?:{word})\}})\}}|(?<!\$)\{{({word})(:[^{{}}\s]*[dfeg])?\}}")
        places = [match for argument in arguments for match in self._place.finditer(argument) if match[2]]
        for place in places:
            if place[2] not in names:
                raise surefoot.InvalidArgument(
                    f"{place[0]} names no parameter; {closest(place[2], names)} For the braces themselves, "
                    f"write {{{place[0]}}}."
                )
            if place[3]:
                raise surefoot.InvalidArgument(
                    f"{place[0]} would run other settings than the study records; write {{{place[2]}}}, and round "
                    "with `step` in the study file"
                )
        used = {place[2] for place in places} | set(definition.fixed)
        self.unused = [name for name in definition.parameters if name not in used]

    def fill(self, trial: surefoot.Trial) -> list[str]:
        values = {"trial_id": trial.id, **trial.context, **trial.params}
        return [self._place.sub(lambda match: match[1] or spell(values[match[2]]), each) for each in self._arguments]
