from circuits import *
