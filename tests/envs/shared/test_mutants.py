import ast

from hypothesis import given
from hypothesis import strategies as st

from rewardbox_envs.shared.mutants import mutants_of

EXPRESSIONS = st.recursive(
    st.sampled_from(["x", "0", "1.5", "True", "'é€'", "f'{x + 1}'", "s.lower()"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({} + {})",
                "{} * {}",
                "(-{} < {})",
                "(not {} or\n {})",
                "min({}, abs({}))",
                "x[{}:{}]",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_a_mutant_is_python_that_differs_from_its_reference(expression):
    starter, body = "def f(x, s='ñ'):\n", f"    y = 'ü'; return {expression}  # kept\n"
    original = ast.dump(ast.parse(starter + body))
    mutants = mutants_of(body, starter, 100)
    assert mutants == mutants_of(body, starter, 100) != []
    for mutant in mutants:
        assert ast.dump(ast.parse(starter + mutant.answer)) != original
        assert mutant.answer.startswith("    y = 'ü'; ") and mutant.answer.endswith("  # kept\n")
