"""One page, which works offline, about a run or an audit."""
