"""What each round of a study is for.

Round 0 is the census, which finds the pooled centre. Rounds 1 to N train. Round N + 1
evaluates the final model on held-out patients.
"""

from typing import Literal

from coordinator.contract.study import Study

Phase = Literal["census", "train", "evaluate"]
# A census that loses a site is taken again with fresh noise, at training's expense.
MAX_CENSUS_ATTEMPTS = 3


def phase_of(study: Study, index: int) -> Phase:
    if index == 0:
        return "census"
    return "train" if index <= study.recipe.rounds else "evaluate"


def last_round(study: Study) -> int:
    return study.recipe.rounds + (study.validation_share > 0)
