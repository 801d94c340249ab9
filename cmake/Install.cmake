include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ferrule)
install(TARGETS ferrule ferrule_accelerator ferrule_portable ferrule_vendor EXPORT ferrule_targets)
if(TARGET ferrule_anchor)
  install(TARGETS ferrule_anchor EXPORT ferrule_targets OBJECTS DESTINATION ${CMAKE_INSTALL_LIBDIR}/ferrule)
endif()
install(DIRECTORY include/ferrule TYPE INCLUDE)
install(EXPORT ferrule_targets NAMESPACE ferrule:: FILE ferruleTargets.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)

# Apart, so that only a project which asks for it needs MPI.
if(FERRULE_MPI)
  install(TARGETS ferrule_mpi EXPORT ferrule_mpi_targets)
  install(EXPORT ferrule_mpi_targets NAMESPACE ferrule:: FILE ferruleMpiTargets.cmake DESTINATION ${package_dir})
endif()

# Apart, so that a project in C or Fortran needs none of what C++ does.
if(FERRULE_BUILD_C)
  install(TARGETS ferrule_c EXPORT ferrule_c_targets)
  install(EXPORT ferrule_c_targets NAMESPACE ferrule:: FILE ferruleCTargets.cmake DESTINATION ${package_dir})
  install(FILES ${PROJECT_BINARY_DIR}/c/ferrule.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  install(DIRECTORY fortran/ DESTINATION ${CMAKE_INSTALL_DATADIR}/ferrule)
  install(FILES cmake/FerruleFortran.cmake DESTINATION ${package_dir})
endif()
if(FERRULE_PETSC)
  install(TARGETS ferrule_petsc DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(SKBUILD)
  install(TARGETS ferrule_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
elseif(FERRULE_BUILD_CLI)
  install(TARGETS ferrule_cli)
  if(FERRULE_MPI)
    install(TARGETS ferrule_mpi_cli)
  endif()
endif()

configure_package_config_file(cmake/ferruleConfig.cmake.in ferruleConfig.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(ferruleConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ferruleConfig.cmake ${PROJECT_BINARY_DIR}/ferruleConfigVersion.cmake
              cmake/FerruleKernels.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME ferrule-${PROJECT_VERSION}-${FERRULE_ACCELERATOR}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
