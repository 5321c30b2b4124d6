from tabular import *
