"""The planner, and the revision of flagged texts."""

from itertools import permutations

import verbalize
from verbalize import Example, Fact, Output
from verbalize.checks.checker import Checker
from verbalize.decoding.revising import Reviser
from verbalize.methods.pairs import Pair, pairs_of
from verbalize.methods.planning import NO_PLANNER, Planner, as_told

BORN, LIES, DIED = FACTS = (
    Fact("Ada", "birth place", "London"),
    Fact("London", "country", "England"),
    Fact("Ada", "death year", "1852"),
)


def test_facts_are_ordered_as_the_reference_tells_them():
    assert as_told(Pair(FACTS, "In 1852 Ada died. She was from London, England.", "")) == (
        DIED,
        BORN,
        LIES,
    )
    assert as_told(Pair(FACTS, "London is in England. Ada died in 1852.", "")) == (LIES, BORN, DIED)


def test_the_planner_beats_the_files_order_also_on_categories_that_it_never_saw(real_data):
    held_out = "Astronaut", "SportsTeam", "WrittenWork"
    training = verbalize.read("webnlg-2017:train").examples[::3]
    planner = Planner.fit(pairs_of(e for e in training if e.tags["category"] not in held_out))
    dev = [e for e in verbalize.read("webnlg-2017:dev").examples if len(e.facts) > 1]
    for is_held_out in False, True:
        examples = [e for e in dev if (e.tags["category"] in held_out) == is_held_out]
        told = [(e.facts, set(map(as_told, pairs_of([e])))) for e in examples]
        planned = sum(planner.plans(facts)[0] in orders for facts, orders in told)
        assert planned > sum(facts in orders for facts, orders in told)


def test_the_same_triples_in_any_order_give_the_same_text(tiny_run, tmp_path):
    rows = [
        {
            "triples": [[f"Mill {n}", "seats", f"{n}0"], [f"Mill {n}", "city", "Ghent"]],
            "text": f"In Ghent, Mill {n} has {n}0 seats.",
        }
        for n in range(11, 23)
    ]
    verbalize.train(rows, tmp_path, model=tiny_run.folder, steps=1)
    generator = verbalize.load(tmp_path, "float32")
    facts = Fact("Mill", "seats", "7"), Fact("Mill", "city", "Oslo"), Fact("Oslo", "mayor", "Kim")
    assert generator.usage.planner.plans(facts[:2])[0] == facts[1::-1]
    examples = [Example(order) for order in permutations(facts)]
    assert len({output.text for output in generator.generate(examples, verbalize.Beam(1))}) == 1
    as_given = generator.generate(examples, verbalize.Beam(1), order="file", revise=False)
    assert len({output.score for output in as_given}) > 1


def revised(first, write):
    asked = []

    def recorded(examples):
        asked.extend(example.facts for example in examples)
        return [[Output(write(example.facts), False, -5)] for example in examples]

    drafts = [Output(text, False, -rank) for rank, text in enumerate(first)]
    ((best, *_),) = Reviser(recorded, Checker(), NO_PLANNER).revised([Example(FACTS)], [drafts])
    return best, asked


def telling(facts):
    return " ".join(f"{subject} has {value}." for subject, _, value in facts)


def test_a_faithful_beam_wins_and_costs_no_second_search():
    best, asked = revised(
        ["Ada of London died in 1852.", telling(FACTS), telling(FACTS[::-1])], None
    )
    assert (best.text, best.missing, asked) == (telling(FACTS), (), [])


def test_of_faithful_beams_one_that_repeats_itself_loses():
    plain = telling(FACTS)
    drafts = [Output(f"{plain} {plain}", False, -0.1), Output(plain, False, -0.2)]
    reviser = Reviser(lambda examples: [], Checker(), NO_PLANNER)
    assert reviser.revised([Example(FACTS)], [drafts])[0][0].text == plain


def test_other_orders_are_tried_and_then_halves():
    best, asked = revised(["Ada."], telling)
    assert (best.missing, list(map(len, asked))) == ((), [3, 3])
    best, asked = revised(["Ada."], lambda facts: telling(facts[:1]))
    assert (best.text, list(map(len, asked))) == (telling(FACTS), [3, 3, 2, 1, 1, 1])


def test_a_date_that_was_reworded_wrongly_is_given_in_words():
    example = Example((Fact("Ada", "birth date", "1815-12-10"),))

    def write(examples):
        return [[Output(telling(each.facts), False, -5)] for each in examples]

    wrong = [Output("Ada has 12 October 1815.", False, -1)]
    ((best, _),) = Reviser(write, Checker(), NO_PLANNER).revised([example], [wrong])
    assert (best.text, best.unsupported, best.missing) == ("Ada has 10 December 1815.", (), ())


def test_a_fault_that_no_try_mends_is_reported():
    best, _ = revised(
        ["Ada had 3 cats in London, England, in 1852."], lambda facts: "It is 99 or 98."
    )
    assert (best.text[:9], best.unsupported, best.missing) == ("Ada had 3", ("3",), ())
