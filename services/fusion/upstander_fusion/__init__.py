"""The fusion service, which turns video and audio evidence into verdicts and incidents."""
