"""Pretrained networks that turn a proposal into features."""
