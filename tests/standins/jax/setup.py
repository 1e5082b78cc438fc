from setuptools import setup
from standin import need_env

need_env(JAX_RELEASE="1")
setup(name="jax", version="0.12.1", packages=["jax"], install_requires=["jaxlib==0.12.1", "ml_dtypes", "numpy"])
