import pytest
from hypothesis import given
from hypothesis import strategies as st

import verbalize
from verbalize import Example, Fact, Output
from verbalize.checks.accents import with_accents
from verbalize.checks.checker import Checker
from verbalize.decoding.revising import Reviser
from verbalize.methods.planning import NO_PLANNER


def row(**cells):
    return Example(tuple(Fact("", name, value) for name, value in cells.items()))


def faults(example, text, checker=None):
    found = (checker or Checker()).check(example, text)
    return [claim.text for claim in found.unsupported], found.missing


@pytest.mark.parametrize(
    ("value", "wording"),
    [
        ("1200.0", "1,200"),
        ("1,200", "1200.0"),
        ("1200000", "1.2 million"),
        ("1.200,5", "1,200.5"),
        ("1777539", "about 1,800,000"),
        ("3.3528", "3.35"),
        ("0.45", "45%"),
        ("-3", "−3 °C"),
        ("-3", "3 below zero"),
        ("007", "007"),
        ("2", "two"),
        ("25", "twenty-five"),
        ("2014–15", "2014-2015"),
        ("1966-02-28", "the 28th of February, 1966"),
        ("1966-02-28", "Feb. 28 1966"),
        ("28.02.1966", "2/28/1966"),
        ("28 Feb 1966", "1966-02-28"),
        ("New_York_City", "New York City"),
        ("Italy", "Italian"),
        ("Germany", "German"),
        ("France", "French"),
        ("tomato", "tomatoes"),
        ("United States", "the U.S."),
        ("United States", "American"),
        ("UK", "the United Kingdom"),
        ("Tromsø", "Tromso"),
        ("Carrie Lam (politician)", "Carrie Lam"),
        ("Dallas, Texas, United States", "Dallas"),
        ("Ajoblanco", "Ajo Blanco"),
        ("Москва", "Москва"),
        ("yes", "so"),
        ("$45M", "$45 million"),
        ("19:30", "7:30 pm"),
        ("09:00", "9 am"),
        ("2019-05", "May 2019"),
        ("2021-03-05T14:30:00Z", "Friday, 5 March 2021 at 14:30"),
        ("Mon", "Monday"),
        ("12", "up to 12 may go"),
        ("12 High St", "12 High Street"),
        ("12 High Ave", "12 High Avenue"),
        ("Cyprus", "Cypriot"),
        ("1450", "over 1,000"),
        ("less than £20", "no more than £20"),
    ],
)
def test_honest_rewording_passes(value, wording):
    assert faults(row(kind=value), f"It is {wording} there.") == ([], [])


@pytest.mark.parametrize(
    ("value", "wording", "claim"),
    [
        ("520", "over 1,000", "1,000"),
        ("1450", "fewer than 1,000", "1,000"),
        ("less than £20", "more than £20", "20"),
        ("Acme Ltd", "Acme Ltd in Cyprus", "Cyprus"),
        ("Baker Street", "Baker Avenue", "Avenue"),
    ],
)
def test_a_near_miss_is_unsupported(value, wording, claim):
    assert faults(row(kind=value), f"It is {wording} there.")[0] == [claim]


@pytest.mark.parametrize(
    ("value", "wording"),
    [
        ("1200", "1,300"),
        ("1200", "12,000"),
        ("1200", "1.200"),
        ("4.4", "4"),
        ("4.44", "4.40"),
        ("117", "17"),
        ("1,200", "200"),
        ("1.2", "1,200"),
        ("7", "five"),
        ("19:30", "7:30 am"),
        ("Nigeria", "Niger"),
        ("Maria", "Mario"),
        ("3", "-3"),
        ("1200000", "1.2 billion"),
        ("1966-02-28", "February 2, 1966"),
        ("1966-02-03", "2 March 1966"),
        ("Australia", "Austria"),
        ("Schiphol", "Schipol"),
        ("Ghent", "New York"),
        ("Москва", "Казань"),
    ],
)
def test_a_wrong_value_is_unsupported_and_the_right_one_missing(value, wording):
    assert faults(row(kind=value), f"It is {wording} there.") == ([wording], [value])


def test_a_lost_sign_and_a_shared_word_do_not_count_as_mentions():
    assert faults(row(change="-3"), "It changed by 3.") == ([], ["-3"])
    example = Example((Fact("Aarhus Airport", "location", "Aarhus County"),))
    assert faults(example, "Aarhus Airport is nice.") == ([], ["Aarhus County"])


def test_a_capital_at_the_start_is_a_name_only_if_it_acts_like_one():
    assert faults(row(city="Ghent"), "Located in Ghent. Velvet is there.") == (["Velvet"], [])


def test_checks_fit_the_task(cafes):
    source = Example((Fact("", "", "Ada met 3 friends in Paris."),))
    assert faults(source, "Ada met 4 friends.") == (["4"], [])
    table = Example((Fact("", "club", "Ajax"),), background=(Fact("", "goals", "7"),))
    assert faults(table, "Ajax won.") == faults(table, "Ajax scored 7.") == ([], [])
    rows = [
        {"key": f"K{n}x", "stars": n % 4, "text": f"It has {n % 4} of 5."} for n in range(10, 30)
    ]
    checker = Checker.fit(verbalize.read(rows).examples)
    assert checker == Checker(customary=("5",), optional=("key",))
    assert faults(row(key="K9", stars="2"), "It has 2 of 5, not 6.", checker) == (["6"], [])


@given(
    st.lists(st.text(min_size=1, max_size=12).map(str.strip).filter(bool), min_size=1, max_size=3)
)
def test_a_text_that_repeats_the_values_has_no_fault(values):
    example = Example(tuple(Fact("", "kind", value) for value in values))
    text = " ; ".join(values)
    assert faults(example, text) == ([], [])
    assert with_accents(example.facts, text) == text


@given(
    st.lists(st.sampled_from([*"0159.,-/ e%'", "May", "k", "th"]), max_size=14).map("".join),
    st.text(max_size=9),
)
def test_no_text_breaks_the_checker(value, text):
    for one, other in (value, text), (text, value), (value, value[::-1]):
        found = Checker().check(row(kind=one), other)
        assert len(found.missing) <= found.due <= 1


def test_names_get_their_accents_back_and_other_words_do_not():
    facts = row(name="Thế Suárez", wine="Rosé", estate="ROSE HILL").facts
    text = "Suarez won. The Rose Hill team of Suarez left."
    assert with_accents(facts, text) == text.replace("Suarez", "Suárez")
    assert with_accents(facts, text, start=3) == "Suarez won. The Rose Hill team of Suárez left."


def test_numbers_that_references_derive_are_not_held_against_a_text():
    rows = [{"height cm": n, "text": f"He is {n / 100} m tall."} for n in range(151, 200)]
    checker, example = (
        Checker.fit(verbalize.read(rows).examples),
        Example((Fact("", "height cm", "185"),)),
    )
    drafts = [Output("He is 1.85 m tall.", False, -1), Output("He is tall.", False, -2)]
    ((best, _),) = Reviser(list, checker, NO_PLANNER).revised([example], [drafts])
    assert best.text == "He is 1.85 m tall."


def test_real_references_are_seldom_flagged(real_data):
    examples = verbalize.read("webnlg-2017:dev").examples
    outputs = [each.references[0] for each in examples]
    rates = verbalize.score(outputs, examples, metrics="unsupported_numbers,missing").scores
    assert rates["unsupported_numbers"] < 1
    assert rates["missing"] < 2


def test_score_gives_the_rates_and_the_report_marks_the_faults(tmp_path):
    rows = [{"city": city, "seats": 7, "text": f"{city} has 7."} for city in ("Ghent", "Oslo")]
    result = verbalize.score(["Ghent has 7.", "It is <Bern>."], rows, protocol="lower-split")
    assert (result.scores["unsupported"], result.scores["missing"]) == (50, 50)
    page = verbalize.report(result, tmp_path / "page.html").read_text()
    assert "It is &lt;<mark>Bern</mark>&gt;." in page
    assert '<mark class="missing">Oslo</mark>' in page
