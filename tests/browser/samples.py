"""A small tree and its table, with one misspelt name."""

TREE = "(((alpha:1,beta:1):2,(gamma:2,Delta_major:2):1):1,((e:1,f:1):1,(g:1.5,h:1.5):0.5):2);"
TRAITS = """species,size,diet
alpha,1,x
beta,2,x
gamma,4,y
Delta mayor,3,y
e,5,x
f,7,x
g,6,x
h,9,x
"""
