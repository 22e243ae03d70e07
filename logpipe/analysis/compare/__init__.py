"""Statistics and verdicts: did a build get worse?"""
