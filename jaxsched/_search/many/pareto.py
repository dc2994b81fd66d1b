pareto = None
