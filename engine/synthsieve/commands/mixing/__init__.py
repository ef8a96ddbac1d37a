"""The share of verified real data in a training mix."""
