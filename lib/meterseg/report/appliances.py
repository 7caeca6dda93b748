"""The page that `train-appliances` writes."""

from collections.abc import Sequence

from meterseg.appliances.modes import Mode
from meterseg.appliances.paper import BoostedTrees
from meterseg.appliances.training import FOLDS, Trained
from meterseg.report.charts import Chart, Series, Style, colour, day_chart
from meterseg.report.page import percent, plural, render

_SHOWN_FEATURES = 15
_RARE_SHARE = 0.1


def finding(trained: Trained) -> str:
    learned = f"Learned {plural(len(trained.model.types), 'appliance type')}."
    if not (accuracy := trained.accuracy):
        return learned
    return (
        f"{learned} On circuits it has not seen, the model names {percent(accuracy['days'])} of "
        f"days and {percent(accuracy['circuits'])} of circuits correctly."
    )


def training_page(trained: Trained, warnings: Sequence[str]) -> str:
    model = trained.model
    return render(
        "appliances.html",
        "Appliance recognition",
        finding=finding(trained),
        warnings=warnings,
        model=model,
        search=model.scorer if isinstance(model.scorer, BoostedTrees) else None,
        circuits=len(trained.labelled.days),
        days=len(trained.labelled.day_type),
        folds=FOLDS,
        accuracy=trained.accuracy,
        per_type=trained.per_type(),
        confusion=trained.days.confusion.tolist() if trained.days else None,
        importance=list(trained.importance.items())[:_SHOWN_FEATURES],
        features=len(trained.importance),
        modes={
            name: _modes_chart(name, [mode for mode in trained.modes if mode.kind == kind])
            for kind, name in enumerate(model.types)
        },
    )


def _modes_chart(name: str, modes: Sequence[Mode]) -> Chart:
    rare_days = _RARE_SHARE * sum(mode.days for mode in modes)
    lines = []
    for number, mode in enumerate(modes):
        style: Style = "dashed" if mode.days < rare_days else "line"
        lines.append(Series(plural(mode.days, "day"), mode.watts, colour(number), style))
    return day_chart(f"The typical days of {name}", lines, "W")
