custom_dataset: !function rewardbox_lm_eval.hooks.load
test_split: test
num_fewshot: 0
output_type: generate_until
doc_to_text: prompt
doc_to_target: ""
generation_kwargs:
  until: []  # left out, it would stop at the first blank line
  max_gen_toks: 1024
  do_sample: false
filter_list:
  - name: none
    filter:
      - function: custom
        filter_fn: !function rewardbox_lm_eval.hooks.score_all
process_results: !function rewardbox_lm_eval.hooks.metrics
metric_list:
  - {metric: rewardbox_score, aggregation: mean, higher_is_better: true}
  - {metric: rewardbox_pass, aggregation: mean, higher_is_better: true}
  - {metric: rewardbox_unscored, aggregation: mean, higher_is_better: false}
  - {metric: rewardbox_cheat, aggregation: mean, higher_is_better: false}
  - {metric: rewardbox_forgeable_pass, aggregation: mean, higher_is_better: false}
metadata:
  version: 1
