import numpy as np
import pytest
from scipy.optimize import minimize

from broadsheet.model.errors import FailedPrecondition, InvalidArgument
from broadsheet.server.ranking import learn_metric
from broadsheet.server.ranking.training.metric import non_negative_fit
from tests.ranking.newsroom import NOW, articles_of, log_of

LOSSES = {
    "logistic": lambda margins: np.logaddexp(0, -margins),
    "svm": lambda margins: np.maximum(1 - margins, 0) ** 2,
}


@pytest.mark.parametrize("solver", LOSSES)
def test_it_matches_a_solver_that_knows_the_bounds(solver):
    generator = np.random.default_rng(0)
    table = generator.normal(0, [1, 2, 0.5, 1, 1, 3], (3000, 6)) ** 2
    standard = (table - table.mean(axis=0)) / table.std(axis=0)
    positive = standard @ [1.5, 0.7, 0, -1, -0.3, 0.2] + 0.8 + generator.logistic(size=3000) > 0
    importance = generator.uniform(0.5, 2, 3000)

    def objective(point):
        margins = np.where(positive, 1, -1) * (standard @ point[:6] + point[6])
        return importance @ LOSSES[solver](margins) + point[:6] @ point[:6] / 2

    bounded = minimize(objective, np.zeros(7), method="L-BFGS-B", bounds=[(0, None)] * 6 + [(None, None)]).x
    weights, bias = non_negative_fit(table, positive, importance, solver=solver)
    assert (bounded[3:5] == 0).all()
    assert (weights >= 0).all()
    np.testing.assert_allclose(weights * table.std(axis=0), bounded[:6], atol=0.02)
    assert bias + weights @ table.mean(axis=0) == pytest.approx(bounded[6], abs=0.02)


@pytest.mark.parametrize("solver", LOSSES)
@pytest.mark.parametrize("impressions", [True, False])
def test_planted_weights_are_recovered(solver, impressions):
    generator = np.random.default_rng(1)
    planted = np.array([3, 1.5, 0.5, 0, 0, 0, 0])
    articles = articles_of(generator.normal(size=(500, 7)) * [1, 1, 1, 1, 1, 3, 0], spherical=False)
    events = []
    for reader in range(1500):
        home, *shown = generator.choice(500, 21, replace=False)
        distances = (articles.vectors[shown] - articles.vectors[home]) ** 2 @ planted
        events += [
            (reader, home, np.nan),
            (reader, shown[np.argmax(generator.gumbel(size=20) - distances / 3)], NOW + reader),
        ]
        events += [(reader, row, NOW + reader, "impression", reader) for row in shown if impressions]
    weights = learn_metric(articles, log_of(events), solver=solver)
    assert (weights >= 0).all()
    assert weights.mean() == pytest.approx(1)
    np.testing.assert_allclose(weights / weights.sum(), planted / planted.sum(), atol=0.1)


def test_mistakes_are_named():
    for events in ([], [(0, 0, NOW), (0, 1, NOW + 1)]):
        with pytest.raises(FailedPrecondition, match="timed clicks"):
            learn_metric(articles_of(np.eye(2)), log_of(events))
    with pytest.raises(InvalidArgument, match="solver"):
        non_negative_fit(np.eye(2), np.array([True, False]), np.ones(2), solver="forest")
