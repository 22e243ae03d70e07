"""Steps and drifts over the builds. docs/history.md gives the method and its error rates."""
