"""The rehearsal command."""

import math
import os
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coordinator.contract.console import FILE, json_option, note, print_json, say
from coordinator.contract.errors import CohortiumError
from coordinator.contract.recipe import STRATEGIES, Strategy
from siteapp.cli.common import DATA, mapping_option, require_cohort

if TYPE_CHECKING:
    from siteapp.federation.experiment import Design, Setting, Trial

_SYNTHETIC_TEST_PATIENTS = 1000


@dataclass(frozen=True)
class _Options:
    study_path: Path
    sites: tuple[Path, ...]
    synthetic: tuple[int, ...]
    site_counts: tuple[int, ...]
    test: Path | None
    folds: int | None
    leave_site_out: bool
    epsilons: tuple[float, ...]
    strategies: "tuple[Strategy, ...]"
    rhos: tuple[float, ...]
    shared_noise: bool
    target: Path | None
    tune: bool
    compare: bool
    repeats: int
    seed: int
    workers: int | None
    scheduler: str | None
    scheduler_tls: tuple[Path, Path, Path] | None
    scores_path: Path | None
    table_path: Path | None
    plot_path: Path | None
    coefficients: bool
    mapping: Path | None
    as_json: bool


@click.command()
@click.argument("study_path", metavar="STUDY", type=FILE)
@click.option("--site", "sites", multiple=True, type=DATA, help="Once a site.")
@click.option(
    "--synthetic",
    multiple=True,
    type=click.IntRange(5, 100_000),
    metavar="PATIENTS",
    help="Once a synthetic site, in place of --site.",
)
@click.option(
    "--split",
    "site_counts",
    multiple=True,
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Deal the patients of all but the target into N sites. Repeat for a grid.",
)
@click.option("--test", type=DATA, help="The patients to judge on; else a fifth is held out.")
@click.option("--folds", type=click.IntRange(2, 100), help="Hold out each of these in turn.")
@click.option("--leave-site-out", is_flag=True, help="Judge on each site in turn.")
@click.option(
    "--epsilon",
    "epsilons",
    required=True,
    multiple=True,
    type=float,
    metavar="E|inf",
    help="Repeat for a grid.",
)
@click.option("--strategy", "strategies", multiple=True, type=click.Choice(STRATEGIES))
@click.option(
    "--rho",
    "rhos",
    multiple=True,
    type=click.FloatRange(0, 100),
    help="The MOSAHit paper's noise, which gives no ε.",
)
@click.option("--shared-noise", is_flag=True)
@click.option("--target", type=DATA, help="The --site that the model is for.")
@click.option("--tune", is_flag=True, help="Then tune it at the target, which leaves it no ε.")
@click.option("--compare", is_flag=True, help="Also train on pooled patients, and at sites alone.")
@click.option("--repeats", default=10, type=click.IntRange(1, 100_000), show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--workers", type=click.IntRange(1, 61), help="Processes; a grid uses all cores.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@click.option("--scheduler-tls", nargs=3, type=FILE, metavar="CA CERTIFICATE KEY")
@click.option("--scores", "scores_path", type=FILE, help="Write each repeat's test scores here.")
@click.option("--table", "table_path", type=FILE, help="Write the results here, as CSV.")
@click.option("--plot", "plot_path", type=FILE, help="Draw the results here, as SVG.")
@click.option("--coefficients", is_flag=True, help="Show how stable a linear model's are.")
@mapping_option
@json_option
def rehearse(**given: Any) -> None:
    """Try a study on public or synthetic data. It protects nobody and charges nothing."""
    options = _Options(**given)
    _check(options)
    note("This is a rehearsal, for public or synthetic data only: its results are not private.")
    design = _design(options)

    from siteapp.federation.cluster import ClusterKeys, cluster_pool
    from siteapp.federation.experiment import run_experiment
    from siteapp.processes import process_pool

    settings = _settings(options)
    workers = options.workers or (min(os.cpu_count() or 1, 61) if len(settings) > 1 else 1)
    with ExitStack() as stack:
        executor = None
        if options.scheduler:
            keys = ClusterKeys(*options.scheduler_tls) if options.scheduler_tls else None
            executor = stack.enter_context(cluster_pool(options.scheduler, keys))
        elif workers > 1:
            executor = stack.enter_context(process_pool(workers))
        results = run_experiment(design, settings, options.repeats, executor, _show_progress)
    _report(options, design, results)


def _check(options: _Options) -> None:
    from siteapp.privacy.ledger import require_epsilon

    folders = [site.resolve() for site in options.sites]
    target = options.target and options.target.resolve()
    judges = [options.test, options.folds, options.leave_site_out]
    sites = len(folders) + len(options.synthetic)
    mistakes = {
        "Give either --site or --synthetic.": bool(folders) == bool(options.synthetic),
        "Give each --site once.": len(set(folders)) < len(folders),
        "Give only one of --test, --folds and --leave-site-out.": sum(map(bool, judges)) > 1,
        "--leave-site-out needs several sites, and no --target.": options.leave_site_out
        and (target or sites < 2),
        "--target must be one of the --site folders.": target and target not in folders,
        "--split needs a site besides the target.": options.site_counts and target and sites < 2,
        "--tune needs --target.": options.tune and not target,
    }
    for message, made in mistakes.items():
        if made:
            raise click.UsageError(message)
    if options.test and options.test.resolve() in folders:
        raise CohortiumError("The test folder is also a training site. Test on other patients.")
    for epsilon in set(options.epsilons) - {math.inf}:
        require_epsilon(epsilon)


def _design(options: _Options) -> "Design":
    from coordinator.contract.study import read_study
    from siteapp.federation.generated import synthetic_cohort
    from siteapp.intake.choices import read_choices
    from siteapp.intake.load import load_cohort

    study = read_study(options.study_path).study
    choices = read_choices(options.mapping) if options.mapping else None
    cohorts = [require_cohort(*load_cohort(study, [path], choices)) for path in options.sites]
    cohorts += [synthetic_cohort(study, size, at) for at, size in enumerate(options.synthetic, 1)]
    test = None
    if options.test:
        test = require_cohort(*load_cohort(study, [options.test], choices))
        if both := {each for c in cohorts for each in c.patient_ids} & {*test.patient_ids}:
            note(f"Warning: {len(both)} test ids are also at a site. Are they the same patients?")
    elif options.synthetic and not (options.folds or options.leave_site_out):
        test = synthetic_cohort(study, _SYNTHETIC_TEST_PATIENTS, 0)
    folders = [site.resolve() for site in options.sites]
    target = folders.index(options.target.resolve()) if options.target else None

    from siteapp.federation.experiment import Design

    return Design(
        study, tuple(cohorts), test, target, options.folds, options.leave_site_out, options.seed
    )


def _settings(options: _Options) -> "list[Setting]":
    from siteapp.federation.experiment import Setting, Training

    training: Training = "tuned" if options.tune else "federated"
    counts = options.site_counts or (None,)
    grid = product(options.epsilons, options.strategies or (None,), counts, options.rhos or (0.0,))
    settings = [
        Setting(training, epsilon, strategy, sites, options.shared_noise, rho)
        for epsilon, strategy, sites, rho in grid
    ]
    if options.compare:
        settings.append(Setting("pooled"))
        settings += [Setting("local", sites=n) for n in ((None,) if options.target else counts)]
    return settings


def _show_progress(done: int, tasks: int) -> None:
    if 10 * done // tasks > 10 * (done - 1) // tasks:
        note(f"Rehearsing: {done / tasks:.0%}")


def _report(options: _Options, design: "Design", results: "dict[Setting, list[Trial]]") -> None:
    import msgspec

    from coordinator.contract.files import write_file
    from siteapp.federation.rehearsal_report import METRIC_NAMES, plot, stability, summarise
    from siteapp.intake.export import write_table

    rows = [summarise(setting, trials) for setting, trials in results.items()]
    coefficients = (
        stability(design.study, next(iter(results.values()))) if options.coefficients else []
    )
    if options.scores_path:
        scores = [
            (patient, score, trial.repeat, trial.fold, row.label)
            for row, trials in zip(rows, results.values(), strict=True)
            for trial in trials
            for patient, score in zip(trial.patient_ids, trial.scores.tolist(), strict=True)
        ]
        names = ["patient_id", "score", "repeat", "fold", "setting"]
        write_table(options.scores_path, dict(zip(names, zip(*scores, strict=True), strict=True)))
    if options.table_path:
        names = ["training", "epsilon", "strategy", "sites", "rho", "mean", "sd"]
        write_table(options.table_path, {n: [getattr(row, n) for row in rows] for n in names})
    if options.plot_path:
        write_file(options.plot_path, plot(rows, design.metric).encode())
    if options.as_json:
        result = {"metric": design.metric, "mean": rows[0].mean, "sd": rows[0].sd}
        extras = {"rows": rows if len(rows) > 1 else [], "coefficients": coefficients}
        extras = {name: msgspec.to_builtins(each) for name, each in extras.items() if each}
        print_json({**result, "repeats": options.repeats, **extras})
        return
    say(f"{METRIC_NAMES[design.metric]}: mean ± standard deviation over {options.repeats} repeats")
    width = max(len(row.label) for row in rows)
    for row in rows:
        folds = " ".join("  -  " if each is None else f"{each:.3f}" for each in row.folds)
        detail = f"   each: {folds}" if len(row.folds) > 1 else ""
        say(f"  {row.label:<{width}}  {row.mean:.3f} ± {row.sd:.3f}{detail}")
    if coefficients:
        say(f"Coefficients ({rows[0].label}): median, quartiles, and share with that sign")
    for each in coefficients:
        quartiles = f"{each.lower_quartile:+.3f} to {each.upper_quartile:+.3f}"
        say(f"  {each.name:<20} {each.median:+.3f}  {quartiles}  {each.same_sign:.0%}")
