import pytest

from rewardbox_envs.code import VerifierTask
from rewardbox_trl import make_trl_component_reward_fns
from support import ADD, ADD_TESTS, PATCH, RIGHT, block

EDIT = block("x = 1\n", "x = 2\n")
STYLE = VerifierTask(verifier="return {'score': 1, 'reward_components': {'style': 0.75}}")


def names_for(env):
    return [part.__name__.rpartition("_")[2] for part in make_trl_component_reward_fns(env)]


def test_the_default_components_are_the_tasks_own():
    assert [part([EDIT]) for part in make_trl_component_reward_fns(PATCH)] == [[1], [1]]
    assert names_for(PATCH) == names_for({"p": PATCH}) == ["applies", "similarity"]
    assert names_for(ADD) == names_for(None) == ["correctness", "efficiency"]


def test_with_no_env_a_patchs_score_is_its_correctness():
    correctness, _ = make_trl_component_reward_fns()
    assert correctness([EDIT], environment=[PATCH.to_json()]) == [1]


@pytest.mark.parametrize(
    ("env", "name"), [(ADD, "corectness"), (ADD, "style"), (PATCH, "efficiency")]
)
def test_a_component_that_no_task_has_is_refused_at_once(env, name):
    with pytest.raises(ValueError, match=f"no task has the component '{name}'"):
        make_trl_component_reward_fns(env, components=[name])


def test_with_no_env_a_misspelt_component_is_refused_at_the_first_call():
    [part] = make_trl_component_reward_fns(components=["corectness"])
    with pytest.raises(ValueError, match="Did you mean 'correctness'"):
        part([RIGHT], test_list=[ADD_TESTS])


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_verifiers_own_component_is_known_once_an_answer_has_passed():
    [style] = make_trl_component_reward_fns(STYLE, components=["style"])
    [misspelt] = make_trl_component_reward_fns(STYLE, components=["stlye"])
    assert style([RIGHT]) == [0.75]
    with pytest.raises(ValueError, match="Did you mean 'style'"):
        misspelt([RIGHT])
