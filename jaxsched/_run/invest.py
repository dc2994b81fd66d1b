from jaxsched._apps.invest.invest import Investment as Investment
