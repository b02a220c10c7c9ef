# This lists what has not been used for a month. To remove that, add `remove: all`.
task: cache
unused-for: 30
