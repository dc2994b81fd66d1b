plot_front=None
