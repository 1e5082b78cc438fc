# What `cmake --install` puts in place, and the two packages that `cpack` makes of it.
include(GNUInstallDirs)

set(generated "${PROJECT_BINARY_DIR}/generated")
add_custom_command(TARGET slipway POST_BUILD VERBATIM
                   COMMAND slipway --manual-page > "${generated}/slipway.1"
                   COMMAND slipway completion bash > "${generated}/slipway.bash"
                   COMMAND slipway completion zsh > "${generated}/_slipway")

install(TARGETS slipway)
install(FILES "${generated}/slipway.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${generated}/slipway.bash" DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME slipway)
install(FILES "${generated}/_slipway" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install(DIRECTORY schemas DESTINATION "${CMAKE_INSTALL_DATADIR}/slipway")
install(FILES README.md LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs examples DESTINATION "${CMAKE_INSTALL_DOCDIR}" PATTERN "*.lock" EXCLUDE PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME "slipway-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The Slipway project")
set(CPACK_PACKAGE_DESCRIPTION
    "Slipway builds a container image from a Dockerfile or from a page of TOML, with
no daemon and no root. It compiles PyTorch and its kin for the GPUs that you
name, and tells with no GPU at hand whether the image will work on them.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/cmake/debian.cmake" "${PROJECT_SOURCE_DIR}/cmake/relocate.cmake")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libcurl is loaded on first use, so dpkg-shlibdeps does not see it. A stack cannot do without the rest.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libcurl4 (>= 7.77), ca-certificates, debian-archive-keyring, git, mmdebstrap, python3 (>= 3.10), python3-pip")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git-lfs, openssh-client, squashfs-tools")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, slurm-client")
include(CPack)
