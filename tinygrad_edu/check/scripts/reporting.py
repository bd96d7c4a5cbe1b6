"""`gradcheck_script`: the report on a whole script."""

import os
from pathlib import Path

import numpy as np

from tinygrad_edu.check.line.note import combined, find_line
from tinygrad_edu.check.line.results import plain_mistake
from tinygrad_edu.check.recording.memory import ancestors
from tinygrad_edu.check.recording.replay import Replay
from tinygrad_edu.check.recording.steps import kind_of
from tinygrad_edu.check.scripts.fitting import EXACT, ROUGH, Fit
from tinygrad_edu.check.scripts.judging import Judgement
from tinygrad_edu.check.scripts.omissions import omission_in
from tinygrad_edu.check.scripts.rerunning import Reruns
from tinygrad_edu.check.scripts.rounds import DECAYED, PLAIN
from tinygrad_edu.check.scripts.running import Script
from tinygrad_edu.check.scripts.survey import NoWeights, Survey
from tinygrad_edu.check.subject import CannotTell
from tinygrad_edu.check.verdict.entries import Verdict
from tinygrad_edu.check.verdict.findings import InputReport
from tinygrad_edu.check.verdict.report import Report
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.phrases import listed
from tinygrad_edu.sources import UnusableFile, code_in
from tinygrad_edu.state.surroundings import Surroundings
from tinygrad_edu.viz.explaining.explanation import Explanation, explain


def gradcheck_script(path: str | os.PathLike[str], loss: str | None = None) -> Report:
    """Check the backward pass of a script or a notebook, as it is. True on a pass.

    `loss` names the variable that holds the loss, or a standard loss. It raises CannotTell if the
    file does not run, or if no verdict can be given.

    >>> with open("homework.py", "w") as file:
    ...     print("import numpy as np; w = np.array([1.0, 3.0])", file=file)
    ...     print("loss = np.sum(w**2)", "dw = 2 * w", "w -= 0.1 * dw", sep="\\n", file=file)
    >>> bool(check.gradcheck_script("homework.py"))
    True
    """
    return report_on(judge_file(Path(path), loss))


def judge_file(path: Path, loss: str | None) -> Judgement:
    try:
        return judge(Script(code_in(path), path.parent, {}), loss)
    except UnusableFile as error:
        raise CannotTell(str(error)) from None


def judge(script: Script, loss: str | None = None) -> Judgement:
    def work() -> Judgement:
        try:
            survey = Survey(script, loss)
        except NoWeights:
            if not script.call_idle_functions():
                raise
            survey = Survey(script, loss)
        judgement = Judgement(survey)
        if not judgement.fit.passes() and (other := survey.with_finished_gradients()):
            return min(judgement, Judgement(other), key=lambda each: each.fit.errors().max())
        return judgement

    return Surroundings([]).quietly(work)


def report_on(judgement: Judgement) -> Report:
    return Surroundings([]).quietly(lambda: _report(judgement))


def explanation_of(judgement: Judgement) -> Explanation:
    """The student's own forward pass, at their own weights if it has the loss there."""
    survey, fit = judgement.survey, judgement.fit
    options = [
        (own, x) for own in survey.rounds for x in survey.losses_in(own) if x.key == fit.loss.key
    ]
    own, loss = next(iter(options), (fit.rounds[0], fit.loss))
    return explain(loss.of(own.tape, Replay(own.weights, survey.names, named=True)), names={})


def _report(judgement: Judgement) -> Report:
    survey, fit = judgement.survey, judgement.fit
    findings, omission = _findings(fit, survey.names), omission_in(judgement)
    for name, truth in omission.unmoved.items() if omission else ():
        findings[name] = _finding(name, np.zeros(truth.shape), truth, -1)
    source = "your gradient" if survey.pairs_in else "your step"
    report = Report(source, list(findings.values()), _notes(judgement))
    report.oracle, report.coverage = "the true gradient", _coverage(judgement)
    if omission:
        report.diagnosis = omission.mistake
    elif not fit.passes():
        if report:
            raise CannotTell(
                f"The step comes close to the gradient of {fit.loss.words}, but not "
                "close enough to be sure. Compare them with tg.gradcheck."
            )
        bench = Reruns(judgement)
        plain = plain_mistake(bench.trials, survey.names)
        report.diagnosis = combined(report.inputs, plain, find_line(bench))
        if judgement.rival:
            report.diagnosis = report.diagnosis.replace(correction="", fix=None)
        is_loss_known = fit.loss.is_own or survey.loss_name or survey.sort or _is_usual(fit)
        is_borne_out = plain or report.diagnosis.correction or any(x.passed for x in report.inputs)
        if not (is_loss_known or is_borne_out):
            raise CannotTell(
                f"The step does not follow the gradient of {fit.loss.words}, but the script does "
                f"not show that this is its loss. If it is, say so, and you get a report: "
                f"--loss {fit.loss.standard}"
            )
    return report


def _is_usual(fit: Fit) -> bool:
    """Whether a standard loss can be presumed: it is on the output of a network with activations.

    Other models may be meant for a hinge or a Huber loss. And what has the shape of a weight matrix
    is more likely its gradient than an output.
    """
    own = fit.rounds[0]
    outputs, matrices = fit.loss.steps_in(own.tape), {w.shape for w in own.weights}
    kinds = map(kind_of, ancestors(outputs) & own.moving)
    is_gradient = any(s.value.shape in matrices and s.value.squeeze().ndim > 1 for s in outputs)
    return not (is_gradient or {"exp", "tanh", "max", "**"}.isdisjoint(kinds))


def _findings(fit: Fit, names: list[str]) -> dict[str, InputReport]:
    """For each weight, at the point where its step is farthest off."""
    errors, rates, found = fit.errors(), fit.rates_used(), {}
    most = ROUGH if fit.may_be_rough and (fit.passes() or errors.max() > ROUGH) else EXACT
    for k, name in enumerate(names):
        pairs = [(fit.claims(i)[k] / rates[k], truth[k]) for i, truth in enumerate(fit.truths)]
        worst = max(pairs, key=lambda pair: _gap(*pair).max())
        found[name] = _finding(name, *worst, np.inf if errors[k] <= most else most / 2)
    return found


def _gap(claim: Array, truth: Array) -> Array:
    """As a share of the largest slope."""
    gap = np.abs(claim - truth) if claim.shape == truth.shape else np.array(np.inf)
    return np.asarray(np.nan_to_num(gap / (np.abs(truth).max() or 1e-300), nan=np.inf))


def _finding(name: str, claim: Array, truth: Array, most: float) -> InputReport:
    is_faint = np.abs(truth) <= EXACT * np.abs(truth).max()
    columns = (x.ravel().tolist() for x in (_gap(claim, truth) <= most, truth, is_faint))
    rows = zip(*columns, strict=True) if claim.shape == truth.shape else ()
    verdicts = {i: Verdict(ok, true, is_zero=faint) for i, (ok, true, faint) in enumerate(rows)}
    return InputReport(name, truth.shape, np.asarray(claim), verdicts, False)


def _coverage(judgement: Judgement) -> str:
    fit, survey = judgement.fit, judgement.survey
    what = "the second update of" if judgement.number else "the first update of"
    if survey.pairs_in:
        what = "the gradients by"
    elif judgement.second and not judgement.number:
        what = "the first two updates of"
    text = (
        f"Checked: {what} {listed(survey.names)}, from {len(fit.rounds)} sets of random weights. "
        f"The loss is {fit.loss.words}."
    )
    if fit.loss.standard and not survey.loss_name:
        text += " The script does not compute it in this step."
    if not np.isclose(fit.rate, 1):
        text += f" Your numbers were divided by {fit.rate:.4g}, the rate that fits best."
    return text


def _notes(judgement: Judgement) -> list[str]:
    fit, names, notes = judgement.fit, judgement.survey.names, []
    fits = [each for each in (fit, judgement.second) if each and set(each.readings) != {PLAIN}]
    extras = {words for each in fits for own in each.rounds for words in own.optimizer}
    if extras := extras | ({"weight decay"} if DECAYED in fit.readings else set()):
        caveat = (
            "The gradient that goes into it was checked, and not its own formula."
            if fit.passes()
            else "Your gradient was read off it, so the fault may also lie in its own formula."
        )
        notes.append(f"The update has {listed(sorted(extras))}. {caveat}")
    if idle := [name for name, is_idle in zip(names, fit.is_idle, strict=True) if is_idle]:
        notes.append(f"The loss does not depend on {listed(idle)}.")
    if instead := judgement.instead:
        notes.append(
            f"The step does follow the gradient of {instead.loss.words}. If that is the loss that "
            f"you mean, say so: --loss {instead.loss.standard}"
        )
    if rival := judgement.rival:
        notes.append(
            f"Another part of the step follows {rival.loss.words}. Say which loss you mean, and "
            f"you may get a correction: --loss {fit.loss.standard} or --loss {rival.loss.standard}"
        )
    return notes
