"""DeepGym's adapters, over those of rewardbox."""
